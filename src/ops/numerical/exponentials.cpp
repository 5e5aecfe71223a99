// Each is taken relative to the greatest value. That cancels, so it needs no derivative.

#include "graph/inherit.hpp"
#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "support/number.hpp"

#include <afx/ops/along.hpp>
#include <afx/transforms/derivatives.hpp>

#include <cmath>

namespace afx {

using namespace ops;

Value detail::of_exponentials(Exponentials function, const Value& x, const Over& over) {
  constexpr std::array names{"softmax", "log_softmax", "logsumexp"};
  const char* name = names[static_cast<std::size_t>(function)];
  const DType type = mean_type(x->type);
  const Reduced lines(name, x->shape, {over.axes, true});
  const Shape shape =
      function == Exponentials::logsumexp ? Reduced(name, x->shape, over).shape : x->shape;
  if (x->size() == 0)
    return graph::inheriting(graph::constant(cast_number(-INFINITY, type), shape, x->device), {x});

  const Value values = widened(ops::cast(x, type));
  const Value top = fold(ir::Reducer::max, held_constant(values), lines);
  const Value distances = values - top;
  const Value terms = ops::exp(distances);
  const Value total = fold(ir::Reducer::sum, terms, lines);
  Value result;
  if (function == Exponentials::softmax) result = terms / total;
  else if (function == Exponentials::logsumexp)
    result = graph::reshape(ops::where(ops::isfinite(top), top + ops::log(total), top), shape);
  else result = ops::where(ops::isfinite(top), distances - ops::log(total), distances);
  return graph::sealed(ops::cast(std::move(result), type));
}

// The sum so far is rescaled whenever the greatest so far rises.
Value detail::running_logsumexp(const Value& x, Axis axis) {
  const int along = checked_axis("logcumsumexp", axis.index, x->shape);
  const DType type = mean_type(x->type);
  const Value values = widened(ops::cast(x, type));
  if (x->size() == 0) return ops::cast(values, type);
  const Value top = running(ir::Reducer::max, held_constant(values), along);
  const Value earlier = placed_at(top, along, 1, x->shape[along]);
  const auto relative = [&](const Value& y) {
    return ops::where(ops::isfinite(top), ops::exp(y - top), 1);
  };
  const Value totals = recurrence(relative(earlier), relative(values), along);
  return graph::sealed(
      ops::cast(ops::where(ops::isfinite(top), top + ops::log(totals), top), type));
}

} // namespace afx
