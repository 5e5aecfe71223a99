#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// A write of much of an array into a constant is padding, and a write of a constant is a mask. If
/// only elementwise work reads the result, it becomes a choice by position, which that work fuses.
void inline_writes(Program& program);

} // namespace afx::jit
