#pragma once

// The rules of composite::Factorize.

#include "transforms/step.hpp"

namespace afx::transforms {

Inputs tangents_of_factorization(const Step& step, const Inputs& tangents);

/// For those problems that the forward rules are themselves written with. The others have as their
/// reverse rule the adjoint of the forward one.
std::optional<Values> cotangents_of_system(const Step& step, const Value& seed);

} // namespace afx::transforms
