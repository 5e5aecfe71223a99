#include "ops/scan.hpp"
#include "graph/composite.hpp"
#include "graph/observe.hpp"
#include "ops/gather.hpp"

#include <afx/ops/along.hpp>
#include <afx/transforms/derivatives.hpp>

namespace afx {

detail::Value ops::running(ir::Reducer reducer, const Value& x, int axis) {
  return x->shape[axis] == 1
             ? x
             : graph::record(composite::Accumulate{reducer, axis}, {x}, {x->type, x->shape});
}

detail::Value detail::accumulated(Reduction reduction, Value x, Axis axis) {
  const bool is_sum = reduction == Reduction::sum;
  const int along = checked_axis(is_sum ? "cumsum" : "cumprod", axis.index, x->shape);
  const DType type = total_type(x->type);
  x = ops::widened(graph::cast(std::move(x), type));
  return graph::sealed(
      graph::cast(ops::running(is_sum ? ir::Reducer::sum : ir::Reducer::prod, x, along), type));
}

detail::Value ops::recurrence(Value a, Value b, int axis) {
  graph::Footprint both;
  for (const Value* x : {&a, &b}) both.add("linear_recurrence", (*x)->shape, (*x)->device);
  const Shape shape = both.shape();
  const DType type = promote(a->type, b->type);
  b = broadcasted(cast(std::move(b), type), shape);
  a = cast(a, is_complex(a->type) ? type : real_type(type));
  if (shape[axis] <= 1) return a * 0 + b;
  while (a->shape.ndim() < shape.ndim()) a = with_axis(std::move(a), 0);
  return graph::record(composite::Recurrence{axis}, {std::move(a), std::move(b)}, {type, shape});
}

detail::Value detail::recurrence_of(const Source& a, const Value& b, DType type, Axis axis) {
  const DType wide = promote(type, DType::float32);
  const DType own = is_complex(a.type()) ? wide : real_type(wide);
  const Value factors = ops::cast(ops::as_array(a, own, b->device), own);
  const Shape shape = broadcast(factors->shape, b->shape).value_or(b->shape);
  return graph::sealed(
      ops::cast(ops::recurrence(factors, ops::cast(b, wide),
                                checked_axis("linear_recurrence", axis.index, shape)),
                type));
}

detail::Value detail::running_extreme(Reduction reduction, const Value& x, Axis axis) {
  using namespace ops;
  const int along =
      checked_axis(reduction == Reduction::max ? "cummax" : "cummin", axis.index, x->shape);
  const auto oriented = [&](const Value& y) {
    if (reduction == Reduction::max) return y;
    return ops::apply(is_inexact(y->type) ? Op::negative : Op::bitwise_invert, {y});
  };
  const DType type = size_of(x->type) >= 4 ? x->type
                     : is_inexact(x->type) ? DType::float32
                                           : DType::int32;
  const Value keys = oriented(ops::cast(held_constant(x), type));
  const Value tops = running(ir::Reducer::max, keys, along);
  if (!graph::is_observed(x) || x->size() == 0)
    return graph::sealed(ops::cast(oriented(tops), x->type));
  // A derivative goes to the latest element that equals the extreme.
  const Value places =
      ops::where((keys == tops) | ops::isnan(keys), positions(x->shape, along, x->device), 0);
  return graph::sealed(gathered_by_line(x, along, running(ir::Reducer::max, places, along)));
}

} // namespace afx
