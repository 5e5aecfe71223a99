#pragma once

// Expected values from plain loops on the host.

#include "support/testing.hpp"

namespace afx::test {

template <class Element> std::vector<double> listed(int64_t count, const Element& element) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

template <class Term> double total_of(int64_t count, Term term) {
  double total = 0;
  for (int64_t i = 0; i < count; ++i) total += term(i);
  return total;
}

/// The lines of a matrix along one axis.
struct Lines {
  Lines(const Shape& shape, int axis)
      : length(shape[axis]), count(shape[1 - axis]), step(axis == 0 ? count : 1),
        pitch(axis == 0 ? 1 : length) {}

  int64_t at(int64_t line, int64_t position) const { return line * pitch + position * step; }

  int64_t length;
  int64_t count;
  int64_t step;
  int64_t pitch;
};

} // namespace afx::test
