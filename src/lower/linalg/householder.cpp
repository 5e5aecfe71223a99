// QR by reflections. A batch of small matrices is reflected by array operations: cuBLAS's batched
// geqrf squares the elements without scaling them, and there is no batched orgqr.

#include "graph/evaluate.hpp"
#include "lower/linalg/routes.hpp"

#include <afx/linalg/product.hpp>

namespace afx::lower {
namespace {

using ir::Reducer;
using ir::Routine;

/// As geqrf leaves them: R and the reflectors in one column-major matrix, and their scales.
struct Packed {
  Value columns;
  Value scales;
};

/// Clears column j below the diagonal. Every j runs the same kernels.
Packed reflected(const Packed& x, int64_t j) {
  const Shape& shape = x.columns->shape;
  const Device device = x.columns->device;
  const auto fold_column = [](Reducer reducer, const Value& terms) {
    return with_trailing_axes(fold_last(reducer, terms), 1);
  };
  const Value row = graph::iota(columns_of(shape), device);
  const Value whole = where(row >= j, narrowed(x.columns, shape.ndim() - 2, j, 1), 0);
  const Value greatest = fold_column(Reducer::max, abs(whole));
  const Value column = whole / where(greatest == 0, 1, greatest);

  const Value head = fold_column(Reducer::sum, where(row == j, column, 0));
  const Value length = apply(Op::sqrt, {fold_column(Reducer::sum, abs(column) * abs(column))});
  const Value image = where(apply(Op::real, {head}) < 0, length, 0 - length);
  const Value scale = where(greatest == 0, 0, (image - head) / image);
  const Value v = where(row > j, column / where(greatest == 0, 1, head - image), row == j);
  graph::evaluate(std::array{v, scale});

  const Value place = graph::iota({rows_of(shape), 1}, device);
  const Value along = fold_column(Reducer::sum, conjugated(v) * x.columns);
  const Value moved = where(place >= j, x.columns - conjugated(scale) * along * v, x.columns);
  const Value number = graph::iota({rows_of(x.scales->shape), 1}, device);
  return {where((place == j) & (row > j), v, moved), where(number == j, scale, x.scales)};
}

/// The leading columns of the product of the reflectors. With V those and D their scales, it is
/// I - V (I + D U)^-1 D V^H, where U is what lies above the diagonal of V^H V.
Value reflected_identity(const Factorization& f, const Value& reflectors, const Value& d) {
  const int64_t rank = columns_of(reflectors->shape);
  const Value distance = diagonal_distance(rows_of(reflectors->shape), rank, f.device());
  const Value v = where(distance > 0, reflectors, distance == 0);
  const Value above = diagonal_distance(rank, rank, f.device());
  const Value coupling = where(above < 0, d * detail::product(adjoint(v), v), above == 0);
  const Value divided = f.run({Routine::trsm_lower}, {v, coupling})[0];
  return cast(distance == 0, f.type()) -
         detail::product(divided, d * adjoint(leading(v, -2, rank)));
}

} // namespace

Qr qr_by_householder(Factorization& f, const Value& a) {
  const int64_t rank = std::min(rows_of(a->shape), columns_of(a->shape));
  // Scaling a column changes nothing but that column of R.
  Rescaled scaled = f.scaled_copy(a, 1, safe_to_square);
  const auto r_of = [&](const Value& columns) {
    return triangle(unscaled(leading(flipped(columns), -2, rank), flipped(scaled.powers)),
                    Op::less_equal);
  };
  if (!reflects_together(a->shape, f.type(), f.device())) {
    const auto x = f.run({Routine::geqrf}, {std::move(scaled.values)});
    return {flipped(f.run({Routine::orgqr}, {graph::copy(leading(x[0], -2, rank)), x[1]})[0]),
            r_of(x[0])};
  }

  Packed x{std::move(scaled.values), zeros(f.type(), joined(f.batch(), {rank, 1}), f.device())};
  for (int64_t j = 0; j < rank; ++j) {
    graph::evaluate(std::array{x.columns, x.scales});
    x = reflected(x, j);
  }
  return {reflected_identity(f, flipped(leading(x.columns, -2, rank)), x.scales), r_of(x.columns)};
}

} // namespace afx::lower
