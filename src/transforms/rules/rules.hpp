#pragma once

// The three tables, each with a rule for every graph::Operation: forward.cpp, reverse.cpp and
// map.cpp. A null tangent or cotangent is zero.
//
// A cotangent of a complex array has the derivatives by its real and its imaginary part as its own
// parts, so each reverse rule is the adjoint of the forward one.

#include "transforms/rules/cotangent.hpp"

namespace afx::transforms {

/// The tangents of the results. All operands have their values.
Inputs forward_rule(const Step& step, Inputs tangents);

/// The inputs, and the results counted on from those, whose values the reverse rule reads.
SmallVector<int> needed_by_reverse_rule(const Step& step);
/// Adds to the cotangent of each input that varies. The others have no `totals`.
void reverse_rule(const Step& step, Inputs seeds, std::span<Cotangent* const> totals);

/// What the backward function of a whole::Custom gives for each argument.
Values custom_cotangents(const Step& step, const Values& seeds);

/// The results for so many rows, along a new first axis. The inputs that vary have that axis too.
Inputs map_rule(Step step, int64_t rows);

[[noreturn]] inline void refuse_derivative(std::string_view operation) {
  fail<ValueError>("there is no derivative through {}; pass it stop_gradient(x), or give the "
                   "derivative with custom_vjp",
                   operation);
}

inline Shape without_rows(const Shape& shape) { return std::span(shape.begin() + 1, shape.end()); }
Value row_of(const Value& x, int64_t row);
/// Stacks the results for each row. Those of the `first` are there already.
Values row_by_row(int64_t rows, Values first, const std::function<Values(int64_t)>& results_for);

} // namespace afx::transforms
