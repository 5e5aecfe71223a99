#pragma once

// How library calls read in a plan.

#include "ir/transforms.hpp"

#include <string>

namespace afx::jit {

std::string summary_of(const ir::Gemm& call);
std::string summary_of(const ir::Solver& call);
/// That of a collective is the same on every rank, if they agree.
std::string summary_of(const ir::Transform& call, const Shape& result);

} // namespace afx::jit
