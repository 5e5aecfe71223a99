#pragma once

// An eager evaluator that shares nothing with afx: every array is a vector of long double, which
// holds each tested type exactly, and every operation is a loop.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

namespace afx::test::naive {

using std::int64_t;
using Index = std::vector<int64_t>;

template <class T> T narrowed(long double x) {
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(x);
  else return static_cast<T>(static_cast<int64_t>(x));
}

/// afx's cast: floats saturate, and integers wrap.
template <class To, class From> long double converted(long double x) {
  using Limits = std::numeric_limits<To>;
  if (std::is_floating_point_v<To> || std::is_integral_v<From>) return narrowed<To>(x);
  return std::isnan(x) ? 0 : narrowed<To>(std::clamp<long double>(x, Limits::min(), Limits::max()));
}

template <class T> long double arithmetic(char op, long double a, long double b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
  const auto x = static_cast<Wide>(a);
  const auto y = static_cast<Wide>(b);
  if (op == '/') return std::is_integral_v<T> && y == 0 ? 0 : static_cast<T>(x / y);
  if (op == '?') return x < y ? x : static_cast<T>(y - x);
  return static_cast<T>(op == '+' ? x + y : op == '-' ? x - y : x * y);
}

struct Tensor {
  Index shape;
  std::vector<long double> data;

  /// Leading indices, and those along an axis of extent 1, are ignored: it broadcasts.
  std::size_t position(const Index& index) const {
    std::size_t at = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      at = at * shape[axis] + (shape[axis] == 1 ? 0 : index[index.size() - shape.size() + axis]);
    return at;
  }
  long double operator[](const Index& index) const { return data[position(index)]; }
};

inline void for_each_index(const Index& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (bool more = true; more;) {
    visit(index);
    more = false;
    for (std::size_t axis = shape.size(); !more && axis-- > 0;) {
      more = ++index[axis] < shape[axis];
      if (!more) index[axis] = 0;
    }
  }
}

inline Tensor generate(const Index& shape,
                       const std::function<long double(const Index&)>& element) {
  Tensor result{shape, {}};
  result.data.reserve(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  for_each_index(shape, [&](const Index& index) { result.data.push_back(element(index)); });
  return result;
}

inline Tensor map(Tensor x, const std::function<long double(long double)>& function) {
  std::transform(x.data.begin(), x.data.end(), x.data.begin(), function);
  return x;
}

/// Returns false if the shapes do not broadcast.
inline bool broadcast_into(Index& common, const Index& shape) {
  if (shape.size() > common.size()) common.insert(common.begin(), shape.size() - common.size(), 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t& extent = common[common.size() - shape.size() + axis];
    if (extent == 1) extent = shape[axis];
    else if (shape[axis] != 1 && shape[axis] != extent) return false;
  }
  return true;
}

/// `fold` takes the values along the axis, which the result keeps with extent 1.
inline Tensor reduce(const Tensor& x, int axis,
                     const std::function<long double(const std::vector<long double>&)>& fold) {
  Index shape = x.shape;
  shape[axis] = 1;
  return generate(shape, [&](Index index) {
    std::vector<long double> line;
    for (; index[axis] < x.shape[axis]; ++index[axis]) line.push_back(x[index]);
    return fold(line);
  });
}

inline Tensor permute(const Tensor& x, const Index& order) {
  Index shape;
  for (const int64_t axis : order) shape.push_back(x.shape[axis]);
  Index source(shape.size());
  return generate(shape, [&](const Index& index) {
    for (std::size_t axis = 0; axis < index.size(); ++axis) source[order[axis]] = index[axis];
    return x[source];
  });
}

inline Tensor product(const Tensor& a, const Tensor& b) {
  return generate({a.shape[0], b.shape[1]}, [&](const Index& index) {
    long double total = 0;
    for (int64_t k = 0; k < a.shape[1]; ++k)
      total += a.data[index[0] * a.shape[1] + k] * b.data[k * b.shape[1] + index[1]];
    return total;
  });
}

} // namespace afx::test::naive
