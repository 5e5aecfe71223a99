#include "ops/scan.hpp"

#include "ops/gather.hpp"

#include <afx/ops/scan.hpp>

namespace afx {

using namespace ops;

// A kernel scans each line with one thread or one warp. Where there are too few lines to fill a
// device, they are cut into chunks, and each chunk then takes in the total of those before it.
Value ops::running(ir::Reducer reducer, const Value& x, int axis) {
  const int64_t length = x->shape[axis];
  if (length == 1 || x->size() == 0) return x;
  const int64_t lines = x->size() / length;
  const int64_t after = Layout::row_major(x->shape).strides[axis];
  const int64_t chunk = after == 1 ? 2048 : 256;
  if (length <= 2 * chunk || lines >= (after == 1 ? 4 : 128) * kibibyte)
    return graph::scan(reducer, x, axis);

  const int64_t chunks = ceil_div(length, chunk);
  // Chunks meet in double, so that their seams do not show in a float result.
  const DType wide = is_inexact(x->type) ? promote(x->type, DType::float64) : x->type;
  Value pieces = graph::reshape(x, {lines / after, length, after});
  pieces = length % chunk == 0
               ? graph::reshape(pieces, {lines / after, chunks, chunk, after})
               : gathered(pieces, 1, minimum(graph::iota({chunks, chunk}, x->device), length - 1));
  pieces = cast(pieces, wide);

  const Value through =
      running(reducer, fold(reducer, pieces, Reduced("", pieces->shape, {Shape(2), true})), 1);
  const Value before =
      where(positions(through->shape, 1, x->device) == 0, reducer == ir::Reducer::prod,
            gathered(through, 1, maximum(graph::iota(chunks, x->device) - 1, 0)));
  const bool is_widened_sum = reducer == ir::Reducer::sum && wide != x->type;
  const Value joined =
      apply(reducer == ir::Reducer::prod  ? Op::multiply
            : reducer == ir::Reducer::sum ? Op::add
                                          : Op::maximum,
            {before, graph::scan(is_widened_sum ? ir::Reducer::plain_sum : reducer, pieces, 2)});
  const Value padded =
      graph::reshape(cast(joined, x->type), {lines / after, chunks * chunk, after});
  return graph::reshape(narrowed(padded, 1, 0, length), x->shape);
}

Value detail::accumulated(Reduction reduction, Value x, Axis axis) {
  const bool is_sum = reduction == Reduction::sum;
  const int along = checked_axis(is_sum ? "cumsum" : "cumprod", axis.index, x->shape);
  const DType type = total_type(x->type);
  const auto scan = [&](ir::Reducer how, const Value& values) {
    return running(how, values, along);
  };
  x = widened(cast(std::move(x), type));
  Value totals = is_sum ? scan(ir::Reducer::sum, x) : product_by(x, scan);
  return graph::sealed(cast(std::move(totals), type));
}

} // namespace afx
