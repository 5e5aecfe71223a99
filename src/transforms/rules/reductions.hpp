#pragma once

#include "transforms/step.hpp"

namespace afx::transforms {

/// Whether it is a sum or a mean, which need no weights.
bool is_linear_reduction(const Step& step);
/// For any other: the derivative of the result by each element. For a real function of complex
/// elements, it is the gradient.
Value weights_of(const Step& step);
/// The part of a tangent that the weights act on. A spread ignores an offset, but the rounding of
/// its weights would not.
Value effective_tangent(const Step& step, const Value& tangent);

} // namespace afx::transforms
