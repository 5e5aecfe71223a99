#pragma once

// Arrays of doubles on the host, computed by plain loops. They have afx's spelling, so that one
// generic formula gives both a result and its reference.

#include "support/testing.hpp"

namespace afx::test::dense {

struct Dense {
  Dense(double number) : data{number} {}
  Dense(const Shape& extents, std::vector<double> values)
      : shape(extents), data(std::move(values)) {}
  template <Element T> explicit Dense(const Array<T>& x) : shape(x.shape()) {
    for (const T value : x.to_vector()) data.push_back(static_cast<double>(value));
  }

  Dense t() const;

  Shape shape;
  std::vector<double> data;
};

Dense operator+(const Dense& a, const Dense& b);
Dense operator-(const Dense& a, const Dense& b);
Dense operator*(const Dense& a, const Dense& b);
Dense operator/(const Dense& a, const Dense& b);
Dense operator<(const Dense& a, const Dense& b);
Dense exp(const Dense& x);
Dense log(const Dense& x);
Dense tanh(const Dense& x);
Dense where(const Dense& condition, const Dense& a, const Dense& b);
Dense matmul(const Dense& a, const Dense& b);

/// These keep the axis.
Dense sum_along(const Dense& x, int axis);
Dense max_along(const Dense& x, int axis);
Dense argmin_along(const Dense& x, int axis);

} // namespace afx::test::dense
