#pragma once

#include "jit/program.hpp"

#include <string>

namespace afx::jit {

/// One line, such as `%4: float32 (64,) = reduce<sum, axes (0,)>(%3)`, with the sizes of this
/// evaluation.
std::string text_of(const Program& program, int term);
/// That of each live term.
std::string text_of(const Program& program);

} // namespace afx::jit
