#include "lower/routes.hpp"

#include <afx/ops/view.hpp>

#include <algorithm>

namespace afx::lower {
namespace {

/// A batch of matrices up to this size is multiplied in the kernel of its neighbours.
constexpr int64_t tiny = 4;

/// The type in which BLAS can make a product that is as good as one in `type`, if there is any.
std::optional<DType> carrier_of(DType type, int64_t inner) {
  if (is_inexact(type)) return is_half(type) ? DType::float32 : type;
  // Every partial sum of narrow integers is exact in double.
  const int64_t greatest_term = int64_t{1} << std::min(16 * size_of(type), 62);
  if (inner <= (int64_t{1} << 53) / greatest_term) return DType::float64;
  return std::nullopt;
}

/// Otherwise a fused reduction is faster: the product is tiny, or BLAS would need a copy or a call
/// for each use of a vector.
bool suits_blas(const Shape& left, const Shape& right, bool converts) {
  const int64_t batch = broadcast(batch_of(left), batch_of(right))->elements();
  const std::array sides{rows_of(left), columns_of(left), columns_of(right)};
  const auto [least, most] = std::minmax({sides[0], sides[1], sides[2]});
  if (least == 0 || batch == 0 || std::max(most, batch) > ir::longest_blas_side) return false;
  if (batch > 1 || converts) return least > 1 && most > tiny;
  return sides[0] > 1 || sides[2] > 1;
}

/// `shape` may drop the axes of a vector.
Value by_blas(const Value& a, const Value& b, const Shape& shape) {
  const Shape batch = *broadcast(batch_of(a->shape), batch_of(b->shape));
  const auto stacked = [&](const Value& x) {
    const Shape sides(rows_of(x->shape), columns_of(x->shape));
    if (batch.elements() == 1) return graph::reshape(x, sides);
    if (batch_of(x->shape).elements() == 1)
      return broadcasted(graph::reshape(x, sides), joined(batch.elements(), sides));
    return graph::reshape(broadcasted(x, joined(batch, sides)), joined(batch.elements(), sides));
  };
  if (batch.elements() == 1) return graph::product(stacked(a), stacked(b), shape);
  const Shape all(batch.elements(), rows_of(a->shape), columns_of(b->shape));
  return graph::reshape(graph::sealed(graph::product(stacked(a), stacked(b), all)), shape);
}

/// Where one side of a batch of products is a single matrix, makes the other side one too.
void merge_batch(Value& a, Value& b) {
  const int64_t inner = columns_of(a->shape);
  const int64_t left_batch = batch_of(a->shape).elements();
  const int64_t right_batch = batch_of(b->shape).elements();
  const auto as_rows = [&](const Value& x) {
    return graph::reshape(x, {x->size() / inner, inner});
  };
  if (left_batch > 1 && right_batch == 1) {
    a = as_rows(a);
  } else if (left_batch == 1 && right_batch > 1 && columns_of(b->shape) == 1) {
    b = transposed(std::exchange(a, as_rows(b)), false); // (A v)^T = v^T A^T
  }
}

} // namespace

Value route(const composite::Matmul& call, const Inputs& inputs) {
  Value a = inputs[0];
  Value b = inputs[1];
  const DType type = promote(a->type, b->type);
  const int64_t inner = columns_of(a->shape);
  if (const auto carrier = carrier_of(type, inner)) {
    const auto carried = [&](const Value& x) {
      return x->type == carrier ? x : graph::sealed(graph::cast(graph::cast(x, type), *carrier));
    };
    Value rows = a;
    Value columns = b;
    if (inner > tiny && call.shape.elements() > 0 && !a->is_split && !b->is_split)
      merge_batch(rows, columns);
    if (suits_blas(rows->shape, columns->shape, type != carrier)) {
      Value result = by_blas(carried(rows), carried(columns), call.shape);
      if (!is_inexact(type)) result = graph::cast(std::move(result), DType::int64);
      return graph::sealed(graph::cast(std::move(result), type));
    }
  }

  // Everything else is a reduction over (..., m, k, n), which fuses like any other.
  const int a_rank = a->shape.ndim();
  const int b_rank = b->shape.ndim();
  a = with_axis(std::move(a), a_rank);
  b = with_axis(std::move(b), b_rank - 2);
  Reduced over("matmul", *broadcast(a->shape, b->shape), {Shape(-2)});
  over.shape = call.shape;
  return contracted(std::move(a), std::move(b), over);
}

} // namespace afx::lower
