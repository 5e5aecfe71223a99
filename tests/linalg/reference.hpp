#pragma once

// Plain loops in complex double, to check products and factors against.

#include "support/testing.hpp"

namespace afx::test {

struct HostMatrix {
  int64_t rows;
  int64_t columns;
  std::vector<c128> data = std::vector<c128>(rows * columns);

  c128& operator()(int64_t i, int64_t j) { return data[i * columns + j]; }
  c128 operator()(int64_t i, int64_t j) const { return data[i * columns + j]; }

  template <class F> static HostMatrix of(int64_t rows, int64_t columns, F element) {
    HostMatrix result{rows, columns};
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t j = 0; j < columns; ++j) result(i, j) = element(i, j);
    return result;
  }

  /// The greatest sum of a column's magnitudes. NaN prevails.
  double norm() const {
    double greatest = 0;
    for (int64_t j = 0; j < columns; ++j) {
      double total = 0;
      for (int64_t i = 0; i < rows; ++i) total += std::abs((*this)(i, j));
      if (std::isnan(total) || total > greatest) greatest = total;
    }
    return greatest;
  }

  HostMatrix t() const {
    return of(columns, rows, [&](int64_t i, int64_t j) { return (*this)(j, i); });
  }
  HostMatrix h() const {
    return of(columns, rows, [&](int64_t i, int64_t j) { return std::conj((*this)(j, i)); });
  }

  friend HostMatrix operator*(const HostMatrix& a, const HostMatrix& b) {
    return of(a.rows, b.columns, [&](int64_t i, int64_t j) {
      c128 total;
      for (int64_t k = 0; k < a.columns; ++k) total += a(i, k) * b(k, j);
      return total;
    });
  }
  friend HostMatrix operator*(c128 scale, const HostMatrix& a) {
    return of(a.rows, a.columns, [&](int64_t i, int64_t j) { return scale * a(i, j); });
  }
  friend HostMatrix operator+(const HostMatrix& a, const HostMatrix& b) {
    return of(a.rows, a.columns, [&](int64_t i, int64_t j) { return a(i, j) + b(i, j); });
  }
  friend HostMatrix operator-(const HostMatrix& a, const HostMatrix& b) { return a + -1 * b; }
};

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

inline HostMatrix host_diagonal(const std::vector<c128>& values) {
  return HostMatrix::of(std::ssize(values), std::ssize(values),
                        [&](int64_t i, int64_t j) { return i == j ? values[i] : 0; });
}

inline bool is_upper(const HostMatrix& a) {
  return HostMatrix::of(a.rows, a.columns, [&](int64_t i, int64_t j) {
           return i <= j ? a(i, j) : 0;
         }).data == a.data;
}

inline HostMatrix host_eye(int64_t n) { return host_diagonal(std::vector<c128>(n, 1)); }

} // namespace afx::test
