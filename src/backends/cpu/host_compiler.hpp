#pragma once

#include "runtime/backend.hpp"

#include <memory>
#include <string>

namespace afx::cpu {

/// The compiler that `command` names, by path or on the PATH; if that is empty, the first usual
/// one. Null if there is none.
std::unique_ptr<runtime::Compiler> find_compiler(const std::string& command);

/// Loads the shared object that such a compiler made.
std::shared_ptr<runtime::Module> load_module(const std::string& code);

} // namespace afx::cpu
