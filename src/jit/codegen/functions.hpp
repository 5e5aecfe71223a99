#pragma once

// The users' own functions, and their derivatives, as source text.

#include "jit/codegen/names.hpp"

namespace afx::jit {

/// Defines those that a kernel calls, in a namespace. False if there are none.
bool write_functions(Writer& out, const ir::Kernel& kernel, std::string_view space);
bool have_same_functions(const ir::Kernel& a, const ir::Kernel& b);

/// Whether a kernel's source must start with derivative_prelude().
bool calls_derivative(const ir::Kernel& kernel);
const char* derivative_prelude();

} // namespace afx::jit
