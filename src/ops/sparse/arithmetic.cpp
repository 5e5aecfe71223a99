#include "graph/inherit.hpp"
#include "graph/observe.hpp"
#include "ops/scatter.hpp"
#include "ops/sparse/triplets.hpp"

#include <afx/ops/join.hpp>
#include <afx/sparse/arithmetic.hpp>

namespace afx {

using namespace ops;

namespace {

/// `axis` is the one of x that meets the sparse matrix.
void require_factors(const Shape& left, const Shape& right, const Value& x, int axis,
                     int64_t inner) {
  const auto refuse = [&](const char* cause) {
    fail<ShapeError>("matmul: shapes {} and {} {}", text(left), text(right), cause);
  };
  if (x->shape.ndim() != 1 && x->shape.ndim() != 2)
    refuse("are not a sparse matrix and a vector or matrix");
  if (x->shape[axis] != inner) refuse("differ in their inner extents");
  if (inner > 0 && x->size() / inner > ir::longest_blas_side)
    refuse("have more than 2^29 columns or rows on the dense side");
}

} // namespace

Compressed detail::transposed(Compressed s, bool conjugate) {
  if (conjugate) s.values = graph::sealed(conjugated(s.values));
  s.is_transposed = !s.is_transposed;
  return s;
}

Value detail::sparse_product(const Compressed& s, Value x) {
  graph::require_same_device("matmul", s.values->device, x->device);
  require_factors(s.shape(), x->shape, x, 0, s.shape()[1]);
  const DType type = promote(s.values->type, x->type);
  Shape shape = x->shape;
  shape[0] = s.shape()[0];
  require_valid("matmul", shape);
  if (s.values->size() == 0 || x->size() == 0)
    return graph::inheriting(ops::zeros(type, shape, x->device), {s.values, x});
  if (graph::is_observed(s.values) || graph::is_observed(x)) {
    const auto pattern = std::make_shared<Compressed>(s);
    pattern->values = {};
    return graph::observe(whole::SparseProduct{pattern}, {s.values, x},
                          [&] { return sparse_product(s, x); });
  }

  const ir::SparseProduct call{static_cast<int>(s.extents[0]),
                               static_cast<int>(s.extents[1]),
                               static_cast<int>(s.values->size()),
                               static_cast<int>(x->size() / x->shape[0]),
                               type,
                               s.is_transposed ? ir::Transpose::plain : ir::Transpose::none};
  return graph::operation(
      prim::SparseProduct{call}, type, shape,
      {s.offsets, s.columns, ops::cast(s.values, type), ops::cast(std::move(x), type)});
}

Value detail::sparse_product(Value x, const Compressed& s) {
  require_factors(x->shape, s.shape(), x, x->shape.ndim() - 1, s.shape()[0]);
  return transposed(sparse_product(transposed(s, false), transposed(std::move(x), false)), false);
}

Compressed detail::added(const Compressed& a, const Compressed& b) {
  graph::require_same_device("add", a.values->device, b.values->device);
  if (a.shape() != b.shape())
    fail<ShapeError>("add: sparse shapes {} and {} differ", text(a.shape()), text(b.shape()));
  if (a.columns.get() == b.columns.get() && a.is_transposed == b.is_transposed) {
    Compressed total = a;
    total.values = graph::sealed(a.values + b.values);
    return total;
  }
  const DType type = promote(a.values->type, b.values->type);
  const Triplets x = triplets_of(a);
  const Triplets y = triplets_of(b);
  return compress("add",
                  {concatenated({x.rows, y.rows}, 0), concatenated({x.columns, y.columns}, 0),
                   concatenated({ops::cast(x.values, type), ops::cast(y.values, type)}, 0)},
                  a.shape());
}

Compressed detail::sampled(const Compressed& s, Value u, Value v) {
  const char* name = "sampled_product";
  for (const Value& x : {u, v}) graph::require_same_device(name, s.values->device, x->device);
  if (u->shape.ndim() != 2 || u->shape[0] != s.shape()[0] ||
      v->shape != Shape(s.shape()[1], u->shape[1]))
    fail<ShapeError>("{}: shapes {}, {} and {} are not (m, n), (m, k) and (n, k)", name,
                     text(s.shape()), text(u->shape), text(v->shape));
  const DType type = promote(s.values->type, promote(u->type, v->type));
  const Triplets entries = triplets_of(s);
  const Value terms = gathered(ops::cast(std::move(u), type), 0, entries.rows) *
                      gathered(ops::cast(std::move(v), type), 0, entries.columns);
  Compressed result = s;
  result.values = graph::sealed(
      s.values * fold(ir::Reducer::sum, terms, Reduced(name, terms->shape, {Shape(1)})));
  return result;
}

Value detail::sums_along(const Compressed& s, Axis axis) {
  const int kept = 1 - checked_axis("sum", axis.index, s.shape());
  const DType type = s.values->type;
  Value zero = ops::zeros(type, s.shape()[kept], s.values->device);
  if (s.values->size() == 0) return graph::inheriting(zero, {s.values});
  const Triplets entries = triplets_of(s);
  const Value lines = ops::cast(kept == 0 ? entries.rows : entries.columns, DType::int64);
  const Value totals = totals_at(zero->size(), lines, s.values, s.shape()[1 - kept]);
  return graph::sealed(zero + ops::cast(totals, type));
}

Value detail::diagonal_of(const Compressed& s) {
  const Value zero =
      ops::zeros(s.values->type, std::min(s.extents[0], s.extents[1]), s.values->device);
  return assigned_at(graph::inheriting(zero, {s.values}),
                     ops::cast(ops::where(s.rows == s.columns, s.rows, -1), DType::int64),
                     s.values);
}

Value detail::expanded(const Compressed& s) {
  const Shape shape = s.shape();
  require_valid("to_dense", shape);
  const Triplets entries = triplets_of(s);
  return assigned_at(
      graph::inheriting(ops::zeros(s.values->type, shape, s.values->device), {s.values}),
      ops::cast(entries.rows, DType::int64) * shape[1] + entries.columns, s.values);
}

} // namespace afx
