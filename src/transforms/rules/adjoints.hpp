#pragma once

// The adjoints of those linear operations that take more than a line.

#include "transforms/rules/cotangent.hpp"

namespace afx::transforms {

void pull_back_view(const IndexMap& map, const Spec& source, Value seed, Cotangent& total);
void pull_back_gather(const Step& step, Value seed, Cotangent& total);
Value adjoint_of_fourier(const Step& step, Value seed);
Value adjoint_by_signal(const Step& step, Value seed);
Value adjoint_by_filter(const Step& step, Value seed);
Value adjoint_by_entries(const Step& step, Value seed);

} // namespace afx::transforms
