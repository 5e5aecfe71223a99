#pragma once

// Between arrays and the host matrices that they are checked against.

#include "linalg/host_matrix.hpp"
#include "support/testing.hpp"

namespace afx::test {

/// A vector becomes a column.
template <ArrayLike X> HostMatrix host(const X& x) {
  return {x.shape(0), x.ndim() == 1 ? 1 : x.shape(1), Values(x).data};
}

template <class T> Matrix<T> uploaded(const HostMatrix& a) {
  std::vector<T> values;
  for (const c128 value : a.data) {
    if constexpr (std::is_floating_point_v<T>) values.push_back(static_cast<T>(value.real()));
    else values.push_back(static_cast<T>(value));
  }
  return from_host(values, {a.rows, a.columns});
}

} // namespace afx::test
