#include "ops/compose.hpp"

#include <afx/linalg/product.hpp>
#include <afx/ops/view.hpp>

#include <algorithm>

namespace afx::detail {
namespace {

using graph::apply;

/// A batch of matrices up to this size is multiplied in the kernel of its neighbours.
constexpr int64_t tiny = 4;

/// The sum of a * b, in their common type. It wraps for integers, and is `or` for bool.
Value contracted(Value a, Value b, const ops::Reduced& over) {
  const DType type = promote(a->type, b->type);
  const DType wide = is_half(type) ? DType::float32 : type;
  Value terms =
      apply(Op::multiply, {graph::cast(std::move(a), wide), graph::cast(std::move(b), wide)});
  Value total = ops::fold(ir::Reducer::sum, std::move(terms), over);
  return graph::sealed(graph::cast(std::move(total), type));
}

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

Value product(Value a, Value b) {
  graph::require_same_device("matmul", a->device, b->device);
  const Shape left = a->shape;
  const Shape right = b->shape;
  const auto refuse = [&](const char* cause) {
    fail<ShapeError>("matmul: shapes {} and {} {}", text(left), text(right), cause);
  };
  if (left.ndim() == 0 || right.ndim() == 0) refuse("are not both vectors or matrices");
  if (left[left.ndim() - 1] != right[std::max(right.ndim() - 2, 0)])
    refuse("differ in their inner extents");

  std::optional<Shape> shape = broadcast(batch_of(left), batch_of(right));
  if (!shape) refuse("have batch axes that do not broadcast");
  if (left.ndim() > 1) shape->push_back(left[left.ndim() - 2]);
  else a = ops::with_axis(std::move(a), 0);
  if (right.ndim() > 1) shape->push_back(right[right.ndim() - 1]);
  else b = ops::with_axis(std::move(b), 1);
  require_valid("matmul", *shape);

  const DType type = promote(a->type, b->type);
  const int64_t inner = columns_of(a->shape);
  if (const auto carrier = carrier_of(type, inner)) {
    const auto carried = [&](const Value& x) {
      return x->type == carrier ? x : graph::sealed(graph::cast(graph::cast(x, type), *carrier));
    };
    Value rows = a;
    Value columns = b;
    if (inner > tiny && shape->elements() > 0 && !a->is_split && !b->is_split)
      merge_batch(rows, columns);
    if (suits_blas(rows->shape, columns->shape, type != carrier)) {
      Value result = by_blas(carried(rows), carried(columns), *shape);
      if (!is_inexact(type)) result = graph::cast(std::move(result), DType::int64);
      return graph::sealed(graph::cast(std::move(result), type));
    }
  }

  // Everything else is a reduction over (..., m, k, n), which fuses like any other.
  const int a_rank = a->shape.ndim();
  const int b_rank = b->shape.ndim();
  a = ops::with_axis(std::move(a), a_rank);
  b = ops::with_axis(std::move(b), b_rank - 2);
  ops::Reduced over("matmul", *broadcast(a->shape, b->shape), {Shape(-2)});
  over.shape = *shape;
  return contracted(std::move(a), std::move(b), over);
}

Value outer_product(Value a, Value b) {
  graph::require_same_device("outer", a->device, b->device);
  const int64_t rows = a->size();
  const int64_t columns = b->size();
  const DType type = promote(a->type, b->type);
  Value result =
      apply(Op::multiply, {graph::reshape(graph::cast(std::move(a), type), {rows, 1}),
                           graph::reshape(graph::cast(std::move(b), type), {1, columns})});
  return graph::sealed(graph::known_as(jit::Structure::outer, std::move(result)));
}

Value inner_product(const char* name, Value a, Value b, bool conjugate, const Over& over) {
  if (!over.axes && !conjugate && (a->shape.ndim() != 1 || b->shape.ndim() != 1))
    fail<ShapeError>("{}: shapes {} and {} are not two vectors; give axes, or write matmul", name,
                     text(a->shape), text(b->shape));
  if (!over.axes && a->size() == b->size()) b = graph::reshape(std::move(b), a->shape);

  graph::Footprint footprint;
  for (const Value* x : {&a, &b}) footprint.add(name, (*x)->shape, (*x)->device);
  const ops::Reduced axes(name, footprint.shape(), over);
  for (const Value* x : {&a, &b}) {
    const int missing = footprint.shape().ndim() - (*x)->shape.ndim();
    for (int axis = 0; axis < footprint.shape().ndim(); ++axis)
      if (contains(axes.axes, axis) && (axis < missing || (*x)->shape[axis - missing] == 1))
        fail<ShapeError>("{}: shapes {} and {} differ along the summed axes", name, text(a->shape),
                         text(b->shape));
  }
  if (conjugate) a = ops::conjugated(a);
  return contracted(std::move(a), std::move(b), axes);
}

Value diagonal_sum(Value a) {
  if (a->shape.ndim() < 2) fail<ShapeError>("trace: shape {} is not a matrix", text(a->shape));
  return reduced(Reduction::sum, indexed(std::move(a), std::array<Index, 1>{Diagonal{0}}),
                 {Shape(-1)});
}

} // namespace afx::detail
