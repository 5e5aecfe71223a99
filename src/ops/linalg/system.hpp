#pragma once

#include "ops/linalg/factorization.hpp"

namespace afx::ops {

/// The right-hand sides of a matrix, or of a batch of them.
class System {
public:
  /// Throws if the shapes do not fit.
  System(Factorization& f, Value b);

  /// As matrices, of the system's type.
  Value right_sides() const { return right_; }
  /// A column-major copy of them, for a routine to turn into the solution. Those that share one
  /// matrix stand side by side.
  Value columns() const;
  /// An array with `axes` axes for each matrix, as that routine wants it.
  Value beside_columns(Value factor, int axes = 2) const;

  detail::Outcome finish(Value solution) const;
  detail::Outcome finish_columns(Value columns) const;

private:
  bool has_one_matrix() const { return f_.batch().elements() == 1; }

  Factorization& f_;
  Value right_;
  Shape batch_;
  bool is_vector_;
};

/// For each triangular matrix, the first zero of its diagonal, counted from 1; or 0.
Value first_zero_pivot(const Value& triangle);

constexpr const char* singular = "the matrix is singular: pivot {} is zero";

} // namespace afx::ops
