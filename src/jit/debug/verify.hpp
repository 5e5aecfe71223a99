#pragma once

#include "jit/program.hpp"

#include <string>

namespace afx::jit {

/// The first thing that is wrong with a sorted program, and the term that it is wrong with; empty
/// if there is none. It checks the order, the lists of users, and each term's type and shape.
std::string fault_in(const Program& program);

} // namespace afx::jit
