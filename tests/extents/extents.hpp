#pragma once

// Every library routine is run with each of its extents in turn past the powers of two at which
// grids, floats and ints run out. The data is made, and the results are judged, by generated
// kernels.

#include "support/testing.hpp"

namespace afx::test {

/// Calls `is_right(n)` for n past 2^16, 2^23 and 2^24, or for those that AFX_TEST_EXTENTS lists. It
/// leaves out an n for which the device lacks n * `bytes`. Past 2^27 a refusal, by a
/// ShapeError or a ValueError, will do too.
void at_each_extent(const std::string& what, int64_t bytes,
                    const std::function<bool(int64_t)>& is_right);

/// The CPU makes one call for each matrix of a batch, so no library sees its length there.
bool is_too_many_calls(int64_t batch);

/// Whole numbers from 1 to 7, in a pattern with a long period, in memory.
template <class T = float> Array<T> pattern(const Shape& shape, int seed = 0) {
  const Array<int64_t> at = reshape(arange<int64_t>(shape.elements()), shape) + 1000 * seed;
  const Array<T> x = cast<T>(at % 1009 % 7 + 1);
  eval(x);
  return x;
}

template <class X, class Y> bool are_close(const X& x, const Y& expected, double tolerance = 0) {
  return all(abs(x.array() - expected.array()) <= tolerance * maximum(abs(expected.array()), 1))
      .item();
}

/// The product of two matrices, or batches of them, without a library.
template <class T> Array<T> summed_product(const Array<T>& a, const Array<T>& b) {
  return sum(a(ellipsis, newaxis) * b(ellipsis, newaxis, slice(), slice()), -2);
}

} // namespace afx::test
