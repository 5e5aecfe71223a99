#include "linalg/host_matrix.hpp"

#include <cmath>

namespace afx::test {

using std::int64_t;
using Element = HostMatrix::Element;

double HostMatrix::norm() const {
  double greatest = 0;
  for (int64_t j = 0; j < columns; ++j) {
    double total = 0;
    for (int64_t i = 0; i < rows; ++i) total += std::abs((*this)(i, j));
    if (std::isnan(total) || total > greatest) greatest = total;
  }
  return greatest;
}

HostMatrix HostMatrix::t() const {
  return of(columns, rows, [&](int64_t i, int64_t j) { return (*this)(j, i); });
}

HostMatrix HostMatrix::h() const {
  return of(columns, rows, [&](int64_t i, int64_t j) { return std::conj((*this)(j, i)); });
}

HostMatrix operator*(const HostMatrix& a, const HostMatrix& b) {
  return HostMatrix::of(a.rows, b.columns, [&](int64_t i, int64_t j) {
    Element total;
    for (int64_t k = 0; k < a.columns; ++k) total += a(i, k) * b(k, j);
    return total;
  });
}

HostMatrix operator*(Element scale, const HostMatrix& a) {
  return HostMatrix::of(a.rows, a.columns, [&](int64_t i, int64_t j) { return scale * a(i, j); });
}

HostMatrix operator+(const HostMatrix& a, const HostMatrix& b) {
  return HostMatrix::of(a.rows, a.columns, [&](int64_t i, int64_t j) { return a(i, j) + b(i, j); });
}

HostMatrix operator-(const HostMatrix& a, const HostMatrix& b) { return a + -1 * b; }

HostMatrix host_diagonal(const std::vector<Element>& values) {
  return HostMatrix::of(std::ssize(values), std::ssize(values),
                        [&](int64_t i, int64_t j) { return i == j ? values[i] : 0; });
}

HostMatrix host_eye(int64_t n) { return host_diagonal(std::vector<Element>(n, 1)); }

bool is_upper(const HostMatrix& a) {
  const auto upper = [&](int64_t i, int64_t j) { return i <= j ? a(i, j) : 0; };
  return HostMatrix::of(a.rows, a.columns, upper).data == a.data;
}

} // namespace afx::test
