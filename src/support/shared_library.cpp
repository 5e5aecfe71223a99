#include "support/shared_library.hpp"

#include "support/text.hpp"

#include <afx/core/error.hpp>

#include <dlfcn.h>
#include <link.h>

#include <cstring>

namespace afx {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates) {
  std::string first_failure;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (first_failure.empty()) first_failure = dlerror();
  }
  throw DeviceError(first_failure);
}

SharedLibrary::~SharedLibrary() { dlclose(handle_); }

bool SharedLibrary::is_loaded(const char* name) {
  // A failing dlopen would search the disk.
  const auto has_name = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) {
    return std::strstr(library->dlpi_name, static_cast<const char*>(wanted)) != nullptr ? 1 : 0;
  };
  return dl_iterate_phdr(has_name, const_cast<char*>(name)) != 0;
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail<DeviceError>("a library is too old: it lacks {}", name);
  return address;
}

} // namespace afx
