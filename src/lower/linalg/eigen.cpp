#include "lower/linalg/factorization.hpp"
#include "lower/linalg/problems.hpp"
#include "ops/gather.hpp"

#include <afx/linalg/factor.hpp>

namespace afx::lower {

using ir::Routine;

namespace {

/// The eigenvectors of a real matrix, which are the rows of `packed`. Those of a conjugate pair
/// share two rows: the real part, and the imaginary part of the first.
Value unpacked(const Value& packed, const Value& values) {
  const int64_t count = rows_of(packed->shape);
  if (packed->size() == 0) return cast(packed, values->type);
  const auto shifted = [&](int by) {
    return gathered(packed, packed->shape.ndim() - 2,
                    clip(counting(count, packed->device) + by, 0, count - 1));
  };
  const Value side = with_trailing_axes(apply(Op::imag, {values}), 1);
  const Value real = where(side < 0, shifted(-1), packed);
  const Value imag = where(side > 0, shifted(1), where(side < 0, apply(Op::negative, {packed}), 0));
  return apply(Op::join_parts, {cast(real, values->type), imag});
}

/// cuSOLVER does not converge on a complex matrix whose elements fade towards underflow. So those
/// off the diagonal that are far below the rounding of the greatest become 0.
Value without_specks(const Factorization& f, const Value& columns) {
  const Value distance = diagonal_distance(f.rows(), f.rows(), f.device());
  const Value sizes = abs(columns);
  const Value least = with_trailing_axes(fold_last(ir::Reducer::max, sizes, 2), 2) *
                      (f.type() == DType::complex64 ? 0x1p-30 : 0x1p-104);
  return where((sizes >= least) | (distance == 0), columns, 0);
}

} // namespace

Outcome eigh_factors(Factorization& f, Value a) {
  const bool vectors = f.call().vectors;
  // The upper triangle is not read, so it must not set the scale.
  const Value lower = triangle(f.finite_copy(std::move(a)), Op::greater_equal);
  auto [columns, powers] = rescaled(flipped(lower), 2, safe_to_square);
  if (is_complex(f.type()) && columns->size() > 0) columns = without_specks(f, columns);
  const auto r = f.run_checked({.routine = Routine::syevd, .vectors = vectors},
                               {std::move(columns)}, no_convergence);
  const Value values = unscaled_values(r[1], powers);
  return vectors ? f.finish({values, flipped(r[0])}) : f.finish({values});
}

Outcome eig_factors(Factorization& f, Value a) {
  const bool vectors = f.call().vectors;
  const auto [columns, powers] = f.scaled_copy(std::move(a), 2, safe_to_square);
  const auto r =
      f.run_checked({.routine = Routine::geev, .vectors = vectors}, {columns}, no_convergence);
  const Value values = unscaled_values(r[1], powers);
  if (!vectors) return f.finish({values});
  return f.finish({values, flipped(is_complex(f.type()) ? r[2] : unpacked(r[2], r[1]))});
}

} // namespace afx::lower
