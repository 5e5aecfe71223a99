#include "transforms/algebra.hpp"

#include "ops/gather.hpp"
#include "support/number.hpp"

namespace afx::transforms {

Value resized(Value x, const Shape& shape) {
  Shape before = shape;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    before[axis] = 0;
    if (x->shape[axis] > shape[axis]) x = narrowed(std::move(x), axis, 0, shape[axis]);
  }
  const Number zero = cast_number(0, x->type);
  return x->shape == shape ? x : padded_to(std::move(x), before, shape, zero);
}

detail::Compressed with_entries(const whole::SparseProduct& product, Value entries) {
  detail::Compressed matrix = *product.pattern;
  matrix.values = std::move(entries);
  return matrix;
}

} // namespace afx::transforms
