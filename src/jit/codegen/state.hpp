#pragma once

#include "jit/codegen/names.hpp"

namespace afx::jit {

/// Writes the structs in which a schedule keeps what a kernel works on: Args, Inputs, Held, Totals.
void write_state(Writer& out, const Names& names);

/// Only the first of those.
void write_arguments(Writer& out, const Names& names);

} // namespace afx::jit
