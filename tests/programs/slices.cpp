#include "programs/slices.hpp"

namespace afx::test {
namespace {

using naive::arithmetic;
using naive::Index;
using naive::Tensor;

/// Evenly spaced positions along one axis.
struct Range {
  int64_t start;
  int64_t step;
  int64_t count;

  slice as_slice() const {
    const int64_t stop = start + step * count;
    return {start, stop < 0 ? slice::Bound() : stop, step};
  }
};

/// Its length and its direction are choices, and its place is data.
Range random_range(Program& p, int64_t extent, int64_t count) {
  const int64_t step = p.choose(3) == 0 && 2 * (count - 1) < extent ? 2 : 1;
  const int64_t low = p.draw(extent - step * (count - 1));
  return p.choose(5) == 0 ? Range{low + step * (count - 1), -step, count} : Range{low, step, count};
}

/// A range along the first axis and, if that is another, along the last.
struct Box {
  /// Of this shape, within `whole`.
  Box(Program& p, const Index& whole, Index extents)
      : shape(std::move(extents)), first(random_range(p, whole.front(), shape.front())),
        last(random_range(p, whole.back(), shape.back())) {}

  Index source(Index index) const {
    index.front() = first.start + first.step * index.front();
    if (index.size() > 1) index.back() = last.start + last.step * index.back();
    return index;
  }
  Tensor of(const Tensor& x) const {
    return naive::generate(shape, [&](const Index& i) { return x[source(i)]; });
  }
  template <class T> auto of(Array<T>& x) const {
    return x(first.as_slice())(ellipsis, shape.size() == 1 ? slice() : last.as_slice());
  }

  Index shape;
  Range first;
  Range last;
};

/// Each end axis is whole, nearly so, a single position, or of any length.
Index random_extents(Program& p, Index shape) {
  for (int64_t* extent : {&shape.front(), &shape.back()}) {
    const std::array<int64_t, 4> lengths{*extent, std::max<int64_t>(*extent - 1 - p.choose(2), 1),
                                         1, 1 + p.choose(*extent)};
    *extent = lengths[p.choose(4)];
  }
  return shape;
}

template <class T> void write(Program& p, Array<T>& x, Tensor& value) {
  const Index shape = random_extents(p, value.shape);
  const Box target(p, value.shape, shape);
  const Box other(p, value.shape, shape);
  const Tensor old = target.of(value);
  const Tensor source = other.of(value);
  const auto put = [&](const Box& box, const std::function<long double(const Index&)>& element) {
    naive::for_each_index(
        shape, [&](const Index& i) { value.data[value.position(box.source(i))] = element(i); });
  };

  if (const int kind = p.choose(5); kind == 0) {
    target.of(x) += other.of(x) * 2;
    put(target, [&](const Index& i) {
      return arithmetic<T>('+', old[i], arithmetic<T>('*', source[i], 2));
    });
  } else if (kind == 1) {
    const Array<T> held = target.of(x);
    target.of(x) = other.of(x);
    other.of(x) = held;
    put(target, [&](const Index& i) { return source[i]; });
    put(other, [&](const Index& i) { return old[i]; });
  } else if (kind == 2) { // Adding zero settles which zero is the greatest.
    target.of(x) -= max(other.of(x), axis(-1), keepdims) + 0;
    const Tensor greatest = naive::reduce(source, std::ssize(shape) - 1, [](const auto& line) {
      const bool has_nan = std::ranges::any_of(line, [](long double v) { return std::isnan(v); });
      return has_nan ? NAN : *std::ranges::max_element(line) + 0;
    });
    put(target, [&](const Index& i) { return arithmetic<T>('-', old[i], greatest[i]); });
  } else {
    Index common = shape;
    auto partner = p.partner<T>(common, false);
    target.of(x) = std::move(partner.first);
    put(target, [&](const Index& i) { return partner.second[i]; });
  }
}

} // namespace

void take_slice(Program& p, int chosen) {
  Variable whole = p.variables[chosen];
  const Box box(p, whole.expected.shape, random_extents(p, whole.expected.shape));
  std::visit([&]<class T>(Array<T>& x) { p.add(Array<T>(box.of(x)), box.of(whole.expected)); },
             whole.array);
}

void write_slices(Program& p, int chosen) {
  Variable& variable = p.variables[chosen];
  for (int count = 1 + p.choose(3); count > 0; --count)
    std::visit([&](auto& x) { write(p, x, variable.expected); }, variable.array);
}

} // namespace afx::test
