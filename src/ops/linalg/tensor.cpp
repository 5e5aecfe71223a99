#include "ops/compose.hpp"

#include <afx/linalg/tensor.hpp>
#include <afx/ops/rearrange.hpp>

namespace afx {

using namespace ops;

namespace {

/// An array as a matrix: the axes that are left, by those that are summed.
struct Unfolded {
  Unfolded(const Value& x, const Shape& axes) {
    Shape last = axes;
    for (int i = 0; i < axes.ndim(); ++i) {
      summed.push_back(x->shape[checked_axis("tensordot", axes[i], x->shape)]);
      last[i] = i - axes.ndim();
    }
    left = Reduced("tensordot", x->shape, {axes}).shape;
    matrix = graph::reshape(detail::with_axes_moved(x, axes, last),
                            {left.elements(), summed.elements()});
  }

  Shape left;
  Shape summed;
  Value matrix;
};

} // namespace

Value detail::tensor_product(const Value& a, const Value& b, const Shape& a_axes,
                             const Shape& b_axes) {
  const Unfolded rows(a, a_axes);
  const Unfolded columns(b, b_axes);
  if (rows.summed != columns.summed)
    fail<ShapeError>("tensordot: axes {} of shape {} do not match axes {} of shape {}",
                     text(a_axes), text(a->shape), text(b_axes), text(b->shape));
  return graph::reshape(product(rows.matrix, transposed(columns.matrix, false)),
                        joined(rows.left, columns.left));
}

Value detail::tensor_product(const Value& a, const Value& b, int count) {
  if (count < 0 || count > std::min(a->shape.ndim(), b->shape.ndim()))
    fail<ShapeError>("tensordot: shapes {} and {} do not have {} axes to sum over", text(a->shape),
                     text(b->shape), count);
  Shape last;
  Shape first;
  for (int i = 0; i < count; ++i) {
    last.push_back(i - count);
    first.push_back(i);
  }
  return tensor_product(a, b, last, first);
}

Value detail::kronecker_product(Value a, Value b) {
  while (a->shape.ndim() < b->shape.ndim()) a = with_axis(std::move(a), 0);
  while (b->shape.ndim() < a->shape.ndim()) b = with_axis(std::move(b), 0);
  Shape coarse;
  Shape fine;
  Shape shape;
  for (int axis = 0; axis < a->shape.ndim(); ++axis) {
    require_valid("kron", {a->shape[axis], b->shape[axis]});
    shape.push_back(a->shape[axis] * b->shape[axis]);
    coarse = joined(coarse, {a->shape[axis], 1});
    fine = joined(fine, {1, b->shape[axis]});
  }
  return graph::reshape(graph::sealed(graph::reshape(a, coarse) * graph::reshape(b, fine)), shape);
}

Value detail::cross_product(const Value& a, const Value& b, Axis axis) {
  const DType type = promote(a->type, b->type);
  const auto components = [&](const Value& x) {
    if (x->shape[checked_axis("cross", axis.index, x->shape)] != 3)
      fail<ShapeError>("cross: axis {} of shape {} does not have three elements", axis.index,
                       text(x->shape));
    return unstacked(widened(ops::cast(x, type)), axis);
  };
  const std::vector<Value> u = components(a);
  const std::vector<Value> v = components(b);
  const auto minor = [&](int i, int j) { return ops::cast(u[i] * v[j] - u[j] * v[i], type); };
  return stacked({minor(1, 2), minor(2, 0), minor(0, 1)}, axis);
}

} // namespace afx
