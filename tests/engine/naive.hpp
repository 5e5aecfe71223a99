#pragma once

// An eager evaluator that shares nothing with afx: every array is a vector of long double, which
// holds each tested type exactly, and every operation is a loop.

#include <cstdint>
#include <functional>
#include <vector>

namespace afx::test::naive {

using std::int64_t;
using Index = std::vector<int64_t>;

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
  for_each_index(shape, [&](const Index& index) { result.data.push_back(element(index)); });
  return result;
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

} // namespace afx::test::naive
