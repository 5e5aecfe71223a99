#pragma once

#include "jit/codegen/names.hpp"

namespace afx::jit {

/// The fixed source that a contraction needs besides the back end's prelude.
const char* contraction_prelude(bool on_cpu);

/// Writes the members of a contraction's struct.
void write_contraction(Writer& out, const ir::Kernel& kernel, bool on_cpu);

} // namespace afx::jit
