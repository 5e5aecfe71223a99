#pragma once

#include <string>
#include <vector>

#define AFX_QUOTE(name) #name
/// Declares a member that points to a function of `library`. The headers' macros pick its version.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator
#define AFX_IMPORT(name) decltype(&::name) name = library.symbol<decltype(&::name)>(AFX_QUOTE(name))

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
