#include "ops/scaling.hpp"

namespace afx::ops {

Value larger_part(const Value& x) {
  if (!is_complex(x->type)) return abs(x);
  return maximum(abs(apply(Op::real, {x})), abs(apply(Op::imag, {x})));
}

Value greatest_along(const Value& x, int axes) {
  Shape last;
  for (int axis = -axes; axis < 0; ++axis) last.push_back(axis);
  return fold(ir::Reducer::max, larger_part(x), Reduced("", x->shape, {last, true}));
}

Value power_into(const ExponentRange& range, const Value& greatest) {
  const auto [low, high] = greatest->type == DType::float32 ? range.of_float : range.of_double;
  const Value given = exponent(greatest);
  return where(isfinite(greatest), clip(given, low, high) - given, 0);
}

Rescaled rescaled(const Value& x, int axes, const ExponentRange& range) {
  const Value powers = power_into(range, greatest_along(x, axes));
  return {scalbn(x, powers), powers};
}

} // namespace afx::ops
