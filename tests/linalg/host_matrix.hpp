#pragma once

// Plain loops in complex double, to check products and factors against.

#include <complex>
#include <cstdint>
#include <vector>

namespace afx::test {

struct HostMatrix {
  using Element = std::complex<double>;

  std::int64_t rows;
  std::int64_t columns;
  std::vector<Element> data = std::vector<Element>(rows * columns);

  Element& operator()(std::int64_t i, std::int64_t j) { return data[i * columns + j]; }
  Element operator()(std::int64_t i, std::int64_t j) const { return data[i * columns + j]; }

  template <class F> static HostMatrix of(std::int64_t rows, std::int64_t columns, F element) {
    HostMatrix result{rows, columns};
    for (std::int64_t i = 0; i < rows; ++i)
      for (std::int64_t j = 0; j < columns; ++j) result(i, j) = element(i, j);
    return result;
  }

  /// The greatest sum of a column's magnitudes. NaN prevails.
  double norm() const;
  HostMatrix t() const;
  HostMatrix h() const;

  friend HostMatrix operator*(const HostMatrix& a, const HostMatrix& b);
  friend HostMatrix operator*(Element scale, const HostMatrix& a);
  friend HostMatrix operator+(const HostMatrix& a, const HostMatrix& b);
  friend HostMatrix operator-(const HostMatrix& a, const HostMatrix& b);
};

HostMatrix host_diagonal(const std::vector<HostMatrix::Element>& values);
HostMatrix host_eye(std::int64_t n);
bool is_upper(const HostMatrix& a);

} // namespace afx::test
