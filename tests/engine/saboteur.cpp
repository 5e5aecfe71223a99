// Preloaded into a process, it stands in front of the C library and fails as AFX_TEST_FAULT says:
// `kill` or `full` halfway through writing a file of the cache, or else a library that is missing.

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

std::string fault() {
  const char* name = std::getenv("AFX_TEST_FAULT");
  return name == nullptr ? "none" : name;
}

bool is_draft(int descriptor) {
  std::error_code ignored;
  const auto path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
  return path.filename().string().starts_with("draft-");
}

} // namespace

extern "C" ssize_t write(int descriptor, const void* bytes, std::size_t count) {
  if ((fault() != "kill" && fault() != "full") || !is_draft(descriptor))
    return syscall(SYS_write, descriptor, bytes, count);
  if (lseek(descriptor, 0, SEEK_CUR) == 0) return syscall(SYS_write, descriptor, bytes, count / 2);
  if (fault() == "kill") std::raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

extern "C" void* dlopen(const char* name, int flags) noexcept {
  const auto real = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  if (name != nullptr && std::string_view(name).find(fault()) != std::string_view::npos)
    return real((std::string("/nowhere/") + name).c_str(), flags);
  return real(name, flags);
}
