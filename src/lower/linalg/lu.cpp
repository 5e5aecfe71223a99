// The LU factorization, and what follows from it.

#include "lower/linalg/problems.hpp"

#include "lower/linalg/system.hpp"
#include "ops/gather.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/solve.hpp>
#include <afx/ops/make.hpp>

#include <numbers>

namespace afx::lower {

using ir::Reducer;
using ir::Routine;

namespace {

// Scaling a column by a power of two changes nothing but that column of U. It keeps elimination
// from overflowing, and the pivots from being so small that their reciprocals do.

/// So high that no pivot is subnormal, unless it is zero beside the rest of its column.
constexpr ExponentRange for_factors{{40, 100}, {500, 960}};
/// A solution shrinks as its columns grow, so those are raised no further than to 1.
constexpr ExponentRange for_solving{{0, 100}, {0, 960}};
/// cuBLAS's batched routine squares a complex pivot.
constexpr ExponentRange for_complex_batches{{0, 40}, {0, 400}};

/// The multipliers between rows that are further apart would underflow. Scaling a row changes the
/// choice of pivots, so it is only for those who never see the factors.
constexpr ExponentRange for_rows{{-20, 100}, {-60, 960}};

/// Of a matrix with scaled columns.
struct Lu {
  Value packed; ///< Column-major.
  Value pivots;
  Value first_zero; ///< Among the pivots, counted from 1; or 0.
  Value powers;     ///< Of the columns, as a column.
};

/// Scales the columns of U in column-major packed factors.
Value with_u_scaled(const Value& packed, const Value& powers) {
  const Value distance =
      diagonal_distance(rows_of(packed->shape), columns_of(packed->shape), packed->device);
  return where(distance >= 0, scalbn(packed, powers), packed);
}

Lu lu_of(Factorization& f, Value a, const ExponentRange& range) {
  const bool is_complex_batch = is_complex(f.type()) && f.batch().elements() > 1;
  const auto [columns, powers] =
      f.scaled_copy(std::move(a), 1, is_complex_batch ? for_complex_batches : range);
  const auto r = f.run({Routine::getrf}, {columns});
  return {r[0], r[1], r[2], powers};
}

Rescaled with_rows_scaled(const Factorization& f, Value a) {
  return rescaled(cast(std::move(a), f.type()), 1, for_rows);
}

Lu regular_lu_of(Factorization& f, Value a) {
  Lu lu = lu_of(f, std::move(a), for_solving);
  if (lu.packed->size() > 0) f.require(std::array{lu.packed, lu.pivots}, lu.first_zero, singular);
  return lu;
}

Outcome solved(const Factorization& f, const System& system, const Lu& lu) {
  return system.finish_columns(
      f.run({Routine::getrs}, {system.columns(), system.beside_columns(lu.packed),
                               system.beside_columns(lu.pivots, 1)})[0],
      lu.powers);
}

/// Where each row of the factors came from, as a row vector.
Value origins_of(const Factorization& f, const Value& pivots) {
  Value origins = with_batch(graph::iota({1, f.rows()}, f.device()), f.batch());
  constexpr int64_t most_fused_swaps = 32;
  if (f.batch().elements() == 1 || f.rank() > most_fused_swaps)
    return f.run({Routine::laswp}, {cast(origins, DType::float64), pivots})[0];
  for (int64_t row = f.rank() - 1; row >= 0; --row) { // There is no batched laswp.
    const Value other = with_trailing_axes(narrowed(pivots, f.batch().ndim(), row, 1), 1) - 1;
    origins = where(origins == row, other, where(origins == other, row, origins));
  }
  return origins;
}

/// The factors of the determinant, in double, each as a mantissa and an exponent.
struct Factors {
  Value mantissas;
  Value exponents;
};

Factors signed_pivots(Factorization& f, Value a) {
  const Rescaled rows = with_rows_scaled(f, std::move(a));
  const Lu lu = lu_of(f, rows.values, for_factors);
  const Value pivots = cast(diagonal_of(lu.packed), promote(f.type(), DType::float64));
  const Value mantissas = unscaled(pivots, exponent(pivots));
  return {where(lu.pivots == graph::iota(f.rows(), f.device()) + 1, mantissas,
                apply(Op::negative, {mantissas})),
          exponent(pivots) - graph::reshape(lu.powers + rows.powers, pivots->shape)};
}

} // namespace

Outcome lu_factors(Factorization& f, Value a) {
  const Lu lu = lu_of(f, std::move(a), for_factors);
  const Value origins = origins_of(f, lu.pivots);
  const Value packed = flipped(with_u_scaled(lu.packed, 0 - lu.powers));
  const Value distance = diagonal_distance(f.rows(), f.rank(), f.device());
  return f.finish({graph::cast(graph::iota({f.rows(), 1}, f.device()) == origins, f.type()),
                   where(distance > 0, leading(packed, -1, f.rank()), distance == 0),
                   triangle(leading(packed, -2, f.rank()), Op::less_equal)});
}

Outcome packed_lu_factors(Factorization& f, Value a) {
  const Lu lu = lu_of(f, std::move(a), for_factors);
  return f.finish({flipped(with_u_scaled(lu.packed, 0 - lu.powers)), lu.pivots - 1});
}

Outcome solution_from_lu(Factorization& f, Value packed, const Value& pivots, Value b) {
  packed = flipped(graph::cast(std::move(packed), f.type()));
  const Value rows = graph::cast(
      checked_indices("lu_solve", pivots, f.shape().ndim() - 2, f.shape()) + 1, DType::int32);
  f.require_finite({&rows, 1}, packed);
  f.require({&rows, 1}, first_zero_pivot(packed), singular);
  const Value powers = powers_of_pivots(packed);
  return solved(f, System(f, std::move(b)), {with_u_scaled(packed, powers), rows, {}, powers});
}

Outcome solution(Factorization& f, Value a, Value b) {
  const Rescaled rows = with_rows_scaled(f, std::move(a));
  const Lu lu = regular_lu_of(f, rows.values);
  return solved(f, System(f, std::move(b), rows.powers), lu);
}

Value inverse_of(Factorization& f, Value a, Value* zero_pivots) {
  const Rescaled rows = with_rows_scaled(f, std::move(a));
  const Lu lu =
      zero_pivots == nullptr ? regular_lu_of(f, rows.values) : lu_of(f, rows.values, for_solving);
  if (zero_pivots != nullptr) *zero_pivots = lu.first_zero;
  const Value unit =
      with_batch(detail::identity(f.type(), f.rows(), f.rows(), f.device()), f.batch());
  const Value columns = f.run({Routine::getrs}, {unit, lu.packed, lu.pivots})[0];
  return flipped(scalbn(scalbn(columns, flipped(lu.powers)), rows.powers));
}

Value determinant_of(Factorization& f, Value a) {
  const auto [mantissas, exponents] = signed_pivots(f, std::move(a));
  const Value within = clip(exponents, -1000, 1000); // A pivot itself may be out of range.
  const Value product = scalbn(fold_last(Reducer::prod, scalbn(mantissas, within)),
                               fold_last(Reducer::sum, exponents - within));
  return graph::cast(product + 0, f.type());
}

Outcome log_determinant(Factorization& f, Value a) {
  const auto [mantissas, exponents] = signed_pivots(f, std::move(a));
  const Value sign = fold_last(Reducer::prod, graph::apply(Op::sign, {mantissas}));
  const Value logs = graph::apply(Op::log, {abs(mantissas)}) + exponents * std::numbers::ln2;
  return f.finish({graph::cast(sign + 0, f.type()),
                   graph::cast(fold_last(Reducer::sum, logs), real_type(f.type()))});
}

} // namespace afx::lower
