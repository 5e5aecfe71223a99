#include "lower/order.hpp"

#include <afx/ops/view.hpp>

namespace afx::lower {
namespace {

/// Swaps an axis with the last.
Value swapped(Value x, int axis) {
  Shape axes;
  for (int i = 0; i < x->shape.ndim(); ++i) axes.push_back(i);
  std::swap(axes[axis], axes[axes.ndim() - 1]);
  return detail::permuted(std::move(x), axes);
}

Value sort_keys(Value keys, bool with_origins) {
  return graph::solve({.routine = ir::Routine::sort, .vectors = with_origins},
                      {std::move(keys)})[with_origins ? 1 : 0];
}

} // namespace

Value order_of(Value keys, int axis) {
  const Value origins = sort_keys(graph::copy(swapped(std::move(keys), axis)), true);
  return swapped(graph::sealed(cast(origins, DType::int64)), axis);
}

Value sorted_along(const Value& x, int axis) {
  const Keys keys(x->type);
  return swapped(graph::sealed(keys.elements(sort_keys(keys.of(swapped(x, axis)), false))), axis);
}

Value route(const composite::Sort& call, const Inputs& inputs) {
  const Value& x = inputs[0];
  return call.gives == composite::Sort::Gives::values
             ? sorted_along(x, call.axis)
             : order_of(Keys(x->type).of_equals(x), call.axis);
}

} // namespace afx::lower
