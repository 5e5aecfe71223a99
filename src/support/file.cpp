#include "support/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace afx {

File::~File() {
  const int cause = errno;
  if (*this) close(descriptor_);
  errno = cause;
}

File File::in_memory() { return File(memfd_create("afx", MFD_CLOEXEC)); }

std::optional<std::string> File::read_all() const {
  if (!*this) return std::nullopt;
  lseek(descriptor_, 0, SEEK_SET);
  std::string bytes;
  std::array<char, 65536> block{};
  while (true) {
    const ssize_t count = read(descriptor_, block.data(), block.size());
    if (count == 0) return bytes;
    if (count > 0) bytes.append(block.data(), count);
    else if (errno != EINTR) return std::nullopt;
  }
}

bool File::write_all(std::string_view bytes) const {
  while (*this && !bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) bytes.remove_prefix(count);
    else if (errno != EINTR) return false;
  }
  return bytes.empty();
}

bool replace_file(const std::filesystem::path& path, std::string_view bytes) {
  // A draft that a kill leaves behind has the extension of its kind, and is cleared with that.
  const std::string extension = path.extension();
  std::string draft = (path.parent_path() / "draft-XXXXXX").concat(extension);
  const File file(mkostemps(draft.data(), static_cast<int>(extension.size()), O_CLOEXEC));
  if (!file) return false;
  if (fchmod(file.descriptor(), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) == 0 &&
      file.write_all(bytes) && rename(draft.c_str(), path.c_str()) == 0)
    return true;
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  return false;
}

std::string last_error() { return std::generic_category().message(errno); }

} // namespace afx
