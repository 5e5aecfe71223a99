#pragma once

// What GMRES and the Lanczos method share.

#include "ops/compose.hpp"
#include "support/number.hpp"

#include <afx/sparse/iterative.hpp>

namespace afx::ops {

/// The operator's result, which must be like x.
Value applied(const char* operation, const detail::Operator& a, const Value& x);
Value length_of(const Value& x);
/// It conjugates x.
Value inner(const Value& x, const Value& y);

/// Orthonormal vectors, each of which is what an operator makes of the one before it, less its
/// parts along all the earlier ones.
class KrylovBasis {
public:
  /// It has room for `steps` more than the first, which are the rows of a matrix.
  KrylovBasis(const Value& first_rows, int64_t steps);

  int64_t size() const { return size_; }
  Value last() const { return slice_at(rows_, 0, size_ - 1); }
  Value rows(int64_t first, int64_t count) const { return narrowed(rows_, 0, first, count); }
  /// Column j has the parts of the image of vector j along each vector.
  const Value& parts() const { return parts_; }

  /// Adds the image of the last vector. If the others span that, it adds `spare` in its place, or
  /// zeros if that is null.
  void extend(const Value& image, const Value& spare = {});

private:
  Value rows_;
  Value parts_;
  int64_t size_;
};

} // namespace afx::ops
