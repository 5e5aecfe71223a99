#include "ops/compose.hpp"

#include <afx/linalg/product.hpp>

#include <algorithm>
#include <climits>

namespace afx::detail {
namespace {

using graph::apply;

/// The sum of a * b, in their common type. It wraps for integers, and is `or` for bool.
Value contracted(Value a, Value b, const ops::Reduced& over) {
  const DType type = promote(a->type, b->type);
  const DType wide = is_half(type) ? DType::float32 : type;
  Value terms =
      apply(Op::multiply, {graph::cast(std::move(a), wide), graph::cast(std::move(b), wide)});
  Value total = ops::fold(ir::Reducer::sum, std::move(terms), over);
  return graph::sealed(graph::cast(std::move(total), type));
}

bool suits_blas(const Value& matrix) {
  return matrix->shape.ndim() == 2 && matrix->size() > 0 &&
         std::max(matrix->shape[0], matrix->shape[1]) <= INT_MAX;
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

  const auto batch_of = [](const Shape& shape) {
    return Shape(std::span(shape.begin(), std::max(shape.ndim() - 2, 0)));
  };
  std::optional<Shape> shape = broadcast(batch_of(left), batch_of(right));
  if (!shape) refuse("have batch axes that do not broadcast");
  if (left.ndim() > 1) shape->push_back(left[left.ndim() - 2]);
  else a = ops::with_axis(std::move(a), 0);
  if (right.ndim() > 1) shape->push_back(right[right.ndim() - 1]);
  else b = ops::with_axis(std::move(b), 1);
  require_valid("matmul", *shape);

  const DType type = promote(a->type, b->type);
  if (ir::is_blas_type(type) && shape->ndim() > 0 && suits_blas(a) && suits_blas(b)) {
    const auto operand = [&](const Value& x) {
      return x->type == type ? x : graph::sealed(graph::cast(x, type));
    };
    return graph::sealed(graph::product(operand(a), operand(b), *shape));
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
  return graph::sealed(apply(Op::multiply, {graph::reshape(std::move(a), {rows, 1}),
                                            graph::reshape(std::move(b), columns)}));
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
  if (conjugate && is_complex(a->type)) a = apply(Op::conj, {a});
  return contracted(std::move(a), std::move(b), axes);
}

Value diagonal_sum(Value a) {
  if (a->shape.ndim() < 2) fail<ShapeError>("trace: shape {} is not a matrix", text(a->shape));
  return reduced(Reduction::sum, indexed(std::move(a), std::array<Index, 1>{Diagonal{0}}),
                 {Shape(-1)});
}

} // namespace afx::detail
