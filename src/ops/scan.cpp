#include "ops/scan.hpp"
#include "graph/composite.hpp"
#include "ops/compose.hpp"

#include <afx/ops/scan.hpp>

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

} // namespace afx
