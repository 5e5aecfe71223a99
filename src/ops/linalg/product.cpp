#include "graph/composite.hpp"
#include "graph/observe.hpp"
#include "ops/compose.hpp"

#include <afx/linalg/product.hpp>
#include <afx/ops/view.hpp>

#include <algorithm>

namespace afx {

detail::Value ops::matrix_product(Value a, Value b, const Shape& shape) {
  if (graph::is_observed(a) || graph::is_observed(b))
    return graph::observe(composite::Matmul{shape}, {a, b},
                          [&] { return matrix_product(a, b, shape); });
  const DType type = promote(a->type, b->type);
  const auto is_plain = [&](const Value& x) {
    return x->type == type && x->shape.ndim() == 2 && x->size() > 0 &&
           std::max(x->shape[0], x->shape[1]) <= ir::longest_blas_side;
  };
  if (ir::is_blas_type(type) && is_plain(a) && is_plain(b) && shape.elements() > 1)
    return graph::sealed(graph::product(std::move(a), std::move(b), shape));
  return graph::record(composite::Matmul{shape}, {std::move(a), std::move(b)}, {type, shape});
}

} // namespace afx

namespace afx::detail {
using graph::apply;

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
  return ops::matrix_product(std::move(a), std::move(b), *shape);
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
  return ops::contracted(std::move(a), std::move(b), axes);
}

Value diagonal_sum(Value a) {
  if (a->shape.ndim() < 2) fail<ShapeError>("trace: shape {} is not a matrix", text(a->shape));
  return reduced(Reduction::sum, indexed(std::move(a), std::array<Index, 1>{Diagonal{0}}),
                 {Shape(-1)});
}

} // namespace afx::detail
