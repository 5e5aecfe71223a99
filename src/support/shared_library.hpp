#pragma once

#include <string>
#include <vector>

namespace afx {

/// Owns a library that was loaded at run time. Failures are DeviceErrors.
class SharedLibrary {
public:
  /// Loads the first of these names or paths that can be loaded.
  explicit SharedLibrary(const std::vector<std::string>& candidates);
  ~SharedLibrary();
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;

  /// Whether anything in the process has loaded a file with this in its name.
  static bool is_loaded(const char* name);

  template <class Function> Function symbol(const char* name) const {
    return reinterpret_cast<Function>(address_of(name));
  }

private:
  void* address_of(const char* name) const;

  void* handle_ = nullptr;
};

} // namespace afx
