#include "support/shared_library.hpp"

#include "support/text.hpp"

#include <afx/core/error.hpp>

#include <dlfcn.h>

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

void* SharedLibrary::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail<DeviceError>("a library is too old: it lacks {}", name);
  return address;
}

} // namespace afx
