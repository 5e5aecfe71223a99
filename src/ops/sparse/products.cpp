// Products of two sparse matrices, parts of one, and triangular systems.

#include "graph/inherit.hpp"
#include "ops/rule.hpp"
#include "ops/scan.hpp"
#include "ops/sparse/triplets.hpp"

#include <afx/ops/count.hpp>
#include <afx/ops/sort.hpp>
#include <afx/sparse/arithmetic.hpp>

#include <climits>

namespace afx {

using namespace ops;

namespace {

Compressed with_entries_where(const char* name, const Triplets& entries, const Value& is_kept,
                              const Shape& shape) {
  const Value places = detail::nonzero_indices(is_kept)[0];
  const auto kept = [&](const Value& list) { return gathered(list, 0, places); };
  return compress(name, {kept(entries.rows), kept(entries.columns), kept(entries.values)}, shape);
}

/// They rise, for a matrix that is held by its own rows.
Value places_of(const Triplets& entries) {
  return cast(entries.rows, DType::int64) << 32 | cast(entries.columns, DType::int64);
}

/// The terms of a product: for each entry of a, one for each entry in that row of b.
struct Terms {
  Terms(const Compressed& a, const Compressed& b)
      : firsts(cast(gathered(b.offsets, 0, a.columns), DType::int64)),
        counts(gathered(b.offsets, 0, a.columns + 1) - firsts),
        ends(running(ir::Reducer::sum, counts, 0)),
        total(item_of<int64_t>(narrowed(ends, 0, ends->size() - 1, 1))) {}

  Value firsts;
  Value counts;
  Value ends;
  int64_t total;
};

/// It lists every term, so that derivatives see ordinary arithmetic.
Compressed product_by_terms(const Compressed& a, const Compressed& b, const Terms& terms,
                            const Shape& shape) {
  if (terms.total >= INT_MAX)
    fail<ShapeError>(
        "matmul: the derivative of a sparse product with {} terms is past the limit of 2^31 - 2",
        terms.total);
  const Value term = graph::iota(terms.total, a.values->device);
  const Value left = detail::insertion_points(terms.ends, term, Side::right);
  const Value right = term + gathered(terms.firsts + terms.counts - terms.ends, 0, left);
  return compress("matmul",
                  {gathered(a.rows, 0, left), gathered(b.columns, 0, right),
                   gathered(a.values, 0, left) * gathered(b.values, 0, right)},
                  shape);
}

/// A step's result has a known size, so one finds the row offsets, and then one each the columns
/// and the values.
Compressed product_by_library(const Compressed& a, const Compressed& b, const Shape& shape) {
  ir::SparseGemm call{static_cast<int>(shape[0]),         static_cast<int>(a.extents[1]),
                      static_cast<int>(shape[1]),         static_cast<int>(a.values->size()),
                      static_cast<int>(b.values->size()), a.values->type};
  graph::Inputs inputs{a.offsets, a.columns, a.values, b.offsets, b.columns, b.values};
  const auto part = [&](ir::SparseGemm::Gives gives, DType type, int64_t count) {
    call.gives = gives;
    return graph::operation(prim::SparseGemm{call}, type, count, inputs);
  };
  using enum ir::SparseGemm::Gives;
  const Value starts = inputs.emplace_back(part(offsets, DType::int32, shape[0] + 1));
  const auto entries = item_of<int64_t>(narrowed(starts, 0, shape[0], 1));
  return assembled(shape, starts, part(columns, DType::int32, entries),
                   part(values, call.type, entries));
}

Value solved(const Compressed& s, const Value& b, Triangle triangle);

/// Of the entries and of the right-hand side.
Values cotangents_of_solution(Compressed s, Triangle triangle, const Values& all) {
  s.values = all[0];
  const Triplets entries = triplets_of(s);
  const Value by_b = solved(detail::transposed(s, true), all[3],
                            triangle == Triangle::lower ? Triangle::upper : Triangle::lower);
  Value terms = gathered(by_b, 0, entries.rows) * conjugated(gathered(all[2], 0, entries.columns));
  if (terms->shape.ndim() == 2) terms = fold_along(1, ir::Reducer::sum, terms, false);
  const Value is_read = triangle == Triangle::lower ? entries.rows >= entries.columns
                                                    : entries.rows <= entries.columns;
  return {where(is_read, 0 - terms, false), by_b};
}

Value solved(const Compressed& s, const Value& b, Triangle triangle) {
  const ir::SparseSolve call{static_cast<int>(s.extents[0]),
                             static_cast<int>(s.values->size()),
                             static_cast<int>(b->size() / b->shape[0]),
                             b->type,
                             (triangle == Triangle::lower) != s.is_transposed,
                             s.is_transposed};
  const Value x = graph::operation(
      prim::SparseSolve{call}, b->type, b->shape,
      {s.offsets, s.columns, detail::held_constant(s.values), detail::held_constant(b)});
  Compressed pattern = s;
  pattern.values = {};
  return with_reverse_rule(x, {s.values, b}, [pattern, triangle](const Values& all) {
    return cotangents_of_solution(pattern, triangle, all);
  });
}

Compressed in_type(Compressed s, DType type) {
  s.values = cast(std::move(s.values), type);
  return s;
}

} // namespace

Compressed detail::sparse_product(const Compressed& left, const Compressed& right) {
  graph::require_same_device("matmul", left.values->device, right.values->device);
  if (left.shape()[1] != right.shape()[0])
    fail<ShapeError>("matmul: shapes {} and {} differ in their inner extents", text(left.shape()),
                     text(right.shape()));
  const Shape shape(left.shape()[0], right.shape()[1]);
  const DType type = promote(left.values->type, right.values->type);
  const Compressed a = in_type(untransposed(left), type);
  const Compressed b = in_type(untransposed(right), type);
  if (a.values->size() > 0 && b.values->size() > 0)
    if (const Terms terms(a, b); terms.total > 0)
      return graph::is_any_observed({a.values, b.values}) ? product_by_terms(a, b, terms, shape)
                                                          : product_by_library(a, b, shape);
  Compressed empty = empty_sparse(type, shape, a.values->device);
  empty.values = graph::inheriting(empty.values, {a.values, b.values});
  return empty;
}

Compressed detail::triangular_part(const Compressed& s, bool lower, int64_t offset) {
  const Triplets entries = triplets_of(s);
  const Value above = ops::cast(entries.columns, DType::int64) - entries.rows;
  return with_entries_where(lower ? "tril" : "triu", entries,
                            lower ? above <= offset : above >= offset, s.shape());
}

Compressed detail::multiplied(const Compressed& a, const Compressed& b) {
  graph::require_same_device("multiply", a.values->device, b.values->device);
  if (a.shape() != b.shape())
    fail<ShapeError>("multiply: sparse shapes {} and {} differ", text(a.shape()), text(b.shape()));
  if (b.values->size() == 0) return in_type(b, promote(a.values->type, b.values->type));
  Triplets entries = triplets_of(a);
  const Triplets others = triplets_of(untransposed(b));
  const Value places = places_of(others);
  const Value nearest =
      ops::minimum(insertion_points(places, places_of(entries), Side::left), places->size() - 1);
  entries.values = entries.values * gathered(others.values, 0, nearest);
  return with_entries_where("multiply", entries, gathered(places, 0, nearest) == places_of(entries),
                            a.shape());
}

Compressed detail::multiplied(Compressed s, const Value& dense) {
  graph::require_same_device("multiply", s.values->device, dense->device);
  if (broadcast(dense->shape, s.shape()) != s.shape())
    fail<ShapeError>("multiply: shape {} does not broadcast to sparse shape {}", text(dense->shape),
                     text(s.shape()));
  const Triplets entries = triplets_of(s);
  const std::array<Pick, 2> picks{{{0, entries.rows}, {1, entries.columns}}};
  s.values = graph::sealed(s.values * gathered(broadcasted(dense, s.shape()), picks, 0));
  return s;
}

Value detail::sparse_triangular_solution(const Compressed& s, const Value& b, Triangle triangle) {
  const char* name = "solve_triangular";
  graph::require_same_device(name, s.values->device, b->device);
  const int64_t n = s.extents[0];
  if (s.extents[1] != n || b->shape.ndim() == 0 || b->shape.ndim() > 2 || b->shape[0] != n ||
      (n > 0 && b->size() / n > ir::longest_blas_side))
    fail<ShapeError>("{}: shapes {} and {} are not (n, n) and (n,) or (n, k), with k up to 2^29",
                     name, text(s.shape()), text(b->shape));
  const DType type = promote(s.values->type, b->type);
  if (b->size() == 0) return graph::inheriting(ops::cast(b, type), {s.values});
  const Value x = s.values->size() < n ? ops::cast(b, type)
                                       : solved(in_type(s, type), ops::cast(b, type), triangle);
  return fails_if<LinalgError>(
      x, diagonal_of(s) == 0,
      "solve_triangular: the matrix is singular, with a zero on its diagonal");
}

} // namespace afx
