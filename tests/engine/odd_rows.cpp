// Rows that start anywhere, and whose lengths no vector divides.

#include "engine/by_hand.hpp"

#include <algorithm>

namespace afx::test {
namespace {

/// Small whole numbers, so that every type holds their sums and differences exactly.
template <class T> struct Digits {
  explicit Digits(const Shape& shape) : columns(shape[1]) {
    for (const double x : host_random<double>(shape.elements(), 1))
      host.push_back(std::floor(5 * x + 5));
    array = cast<T>(from_host(host, shape));
    eval(array);
  }

  double at(int64_t row, int64_t column) const { return host[row * columns + column]; }

  int64_t columns;
  std::vector<double> host;
  Array<T> array;
};

TEMPLATE_TEST_CASE("odd rows are read and written whole, and no further", "[engine]", std::int8_t,
                   bf16, float) {
  const Shape shape = GENERATE(Shape(1013, 71), Shape(67, 1030));
  const Digits<TestType> x(shape);
  const int64_t width = shape[1] - 3;
  CHECK_VALUES(x.array(slice(), slice(3, {})) - x.array(0, slice(1, -2)),
               listed(shape[0] * width, [&](int64_t i) {
                 return x.at(i / width, i % width + 3) - x.at(0, i % width + 1);
               }));

  Array<TestType> y = x.array + 1;
  eval(y);
  y(slice(), slice(1, -2)) += x.array(slice(), slice(0, 1));
  CHECK_VALUES(y, listed(shape.elements(), [&](int64_t i) {
                 const int64_t column = i % shape[1];
                 return x.host[i] + 1 + (column >= 1 && column <= width ? x.host[i - column] : 0);
               }));
}

TEMPLATE_TEST_CASE("each element of an odd row is folded once", "[engine]", std::uint8_t, float) {
  const Shape shape = GENERATE(Shape(203, 37), Shape(67, 1031), Shape(2, 70001));
  const Digits<TestType> x(shape);
  for (const int along : {0, 1}) {
    const Lines lines(shape, along);
    const auto line_of = [&](int64_t line) {
      return listed(lines.length, [&](int64_t i) { return x.host[lines.at(line, i)]; });
    };
    CHECK_VALUES(sum(x.array, along), listed(lines.count, [&](int64_t line) {
                   return total_of(lines.length,
                                   [&](int64_t i) { return x.host[lines.at(line, i)]; });
                 }));
    CHECK_VALUES(argmax(x.array, along), listed(lines.count, [&](int64_t line) {
                   const std::vector<double> own = line_of(line);
                   return std::ranges::max_element(own) - own.begin();
                 }));
  }
  std::vector<double> running = x.host;
  for (int64_t i = 0; i < shape.elements(); ++i)
    if (i % shape[1] > 0) running[i] += running[i - 1];
  CHECK_VALUES(cumsum(x.array, 1), running);
}

TEST_CASE("odd rows are gathered, and indices may be overwritten by what they find", "[engine]") {
  const Digits<std::int16_t> table({10, 1031});
  const Digits<int> picks({67, 1031});
  CHECK_VALUES(take(table.array, picks.array(slice(), 0), 0) + picks.array,
               listed(picks.array.size(), [&](int64_t i) {
                 return table.at(std::llround(picks.at(i / 1031, 0)), i % 1031) + picks.host[i];
               }));

  Array<int> indices = picks.array + 0;
  eval(indices);
  const slice part(1, {});
  indices(slice(), part) = take(1000 * arange<int>(10), indices(slice(), part), 0);
  CHECK_VALUES(indices, listed(indices.size(), [&](int64_t i) {
                 return picks.host[i] * (i % 1031 == 0 ? 1 : 1000);
               }));
}

} // namespace
} // namespace afx::test
