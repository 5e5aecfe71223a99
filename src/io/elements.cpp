#include "io/elements.hpp"

#include "graph/evaluate.hpp"
#include "ops/compose.hpp"
#include "support/float_mode.hpp"

#include <afx/ops/run.hpp>

namespace afx::io {

Value as_requested(Value held, DType type) {
  using namespace ops;
  const DType from = held->type;
  if (is_complex(from) && !is_complex(type))
    fail<IoError>("it holds {}, and {} has no imaginary part", text(from), text(type));
  Value result = cast(held, type);
  if (!is_inexact(type) && promote(from, type) != type && held->size() > 0) {
    // The greatest integer may round to a float that is out of range, and back again.
    const double end = std::ldexp(1, 8 * size_of(type) - (is_signed_integer(type) ? 1 : 0));
    Value is_lost = held != result;
    if (is_inexact(from)) is_lost = is_lost | (cast(held, DType::float64) >= end);
    const Value losses = fold_all(ir::Reducer::sum, cast(is_lost, DType::int64));
    if (const auto count = item_of<int64_t>(losses); count > 0)
      fail<IoError>("it holds {}, and {} of its values do not fit in {}", text(from), count,
                    text(type));
  }
  held = {};
  graph::evaluate(result);
  return result;
}

Value as_table(const char* operation, Value x) {
  const DefaultFloatMode mode;
  if (x->shape.ndim() > 2)
    fail<ShapeError>("{}: shape {} has more than two axes; reshape it, or use save_npy", operation,
                     text(x->shape));
  detail::verify(x);
  const DType type = is_half(x->type)          ? DType::float32
                     : x->type < DType::uint64 ? DType::int64
                                               : x->type;
  const Shape shape = x->shape.ndim() == 2 ? x->shape : Shape(x->size(), 1);
  return graph::reshape(graph::cast(std::move(x), type), shape);
}

} // namespace afx::io
