#pragma once

#include "lower/linalg/factorization.hpp"

namespace afx::lower {

/// The right-hand sides of a matrix, or of a batch of them.
class System {
public:
  ///  If the matrix had its rows scaled, `row_powers` has an
  /// exponent for each, as a column.
  System(Factorization& f, Value b, const Value& row_powers = {});

  /// As matrices, of the system's type. Very large and very small ones are scaled, which the
  /// finishing undoes.
  Value right_sides() const { return right_; }
  /// A column-major copy of them, for a routine to turn into the solution. Those that share one
  /// matrix stand side by side.
  Value columns() const;
  /// An array with `axes` axes for each matrix, as that routine wants it.
  Value beside_columns(Value factor, int axes = 2) const;

  /// If the matrix had its columns scaled, `powers` has an exponent for each, as a column.
  Value unscaled_solution(const Value& solution, const Argument& powers = 0) const;
  Outcome finish(Value solution) const;
  /// Both of those, for what a routine has made of columns().
  Outcome finish_columns(Value columns, const Argument& powers = 0) const;

private:
  bool has_one_matrix() const { return f_.batch().elements() == 1; }

  Factorization& f_;
  Value right_;
  Value right_powers_;
  Shape batch_;
  bool is_vector_;
};

/// For each triangular matrix, the first zero of its diagonal, counted from 1; or 0.
Value first_zero_pivot(const Value& triangle);

/// For each column of a triangular matrix, as a column, the power of two that makes its pivot a
/// normal number. The routines multiply by a pivot's reciprocal, which would overflow.
Value powers_of_pivots(const Value& triangle);

constexpr const char* singular = "the matrix is singular: pivot {} is zero";

} // namespace afx::lower
