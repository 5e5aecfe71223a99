#include "contractions/dense.hpp"

#include <algorithm>
#include <numeric>

namespace afx::test::dense {
namespace {

Shape common_shape(const Shape& a, const Shape& b) {
  Shape shape = a.ndim() > b.ndim() ? a : b;
  for (int back = 1; back <= std::min(a.ndim(), b.ndim()); ++back)
    shape[shape.ndim() - back] = std::max(a[a.ndim() - back], b[b.ndim() - back]);
  return shape;
}

std::vector<double> spread(const Dense& x, const Shape& shape) {
  if (x.shape == shape) return x.data;
  std::vector<double> values = x.data;
  int64_t run = 1;
  for (int back = 1; back <= shape.ndim(); run *= shape[shape.ndim() - back++]) {
    if (back <= x.shape.ndim() && x.shape[x.shape.ndim() - back] != 1) continue;
    std::vector<double> repeated;
    for (auto first = values.begin(); first != values.end(); first += run)
      for (int64_t copy = 0; copy < shape[shape.ndim() - back]; ++copy)
        repeated.insert(repeated.end(), first, first + run);
    values = std::move(repeated);
  }
  return values;
}

template <class Function> Dense zipped(const Dense& a, const Dense& b, Function function) {
  const Shape shape = common_shape(a.shape, b.shape);
  std::vector<double> values = spread(a, shape);
  std::ranges::transform(values, spread(b, shape), values.begin(), function);
  return {shape, std::move(values)};
}

Dense mapped(Dense x, double (*function)(double)) {
  std::ranges::transform(x.data, x.data.begin(), function);
  return x;
}

template <class Fold> Dense folded(const Dense& x, int axis, Fold fold) {
  if (axis < 0) axis += x.shape.ndim();
  Dense result(x.shape, {});
  std::vector<double> line(std::exchange(result.shape[axis], 1));
  const int64_t step =
      std::accumulate(x.shape.begin() + axis + 1, x.shape.end(), int64_t{1}, std::multiplies());
  for (int64_t i = 0; i < result.shape.elements(); ++i) {
    for (int64_t k = 0; k < std::ssize(line); ++k)
      line[k] = x.data[(i / step * std::ssize(line) + k) * step + i % step];
    result.data.push_back(fold(line));
  }
  return result;
}

auto first_nan(const std::vector<double>& line) {
  return std::ranges::find_if(line, [](double value) { return std::isnan(value); });
}

} // namespace

Dense Dense::t() const {
  Dense result = *this;
  const int64_t rows = shape[shape.ndim() - 2];
  const int64_t columns = shape[shape.ndim() - 1];
  std::swap(result.shape[shape.ndim() - 2], result.shape[shape.ndim() - 1]);
  for (int64_t i = 0; i < std::ssize(data); ++i)
    result.data[(i / columns / rows * columns + i % columns) * rows + i / columns % rows] = data[i];
  return result;
}

Dense operator+(const Dense& a, const Dense& b) { return zipped(a, b, std::plus()); }
Dense operator-(const Dense& a, const Dense& b) { return zipped(a, b, std::minus()); }
Dense operator*(const Dense& a, const Dense& b) { return zipped(a, b, std::multiplies()); }
Dense operator/(const Dense& a, const Dense& b) { return zipped(a, b, std::divides()); }
Dense operator<(const Dense& a, const Dense& b) { return zipped(a, b, std::less()); }
Dense exp(const Dense& x) { return mapped(x, std::exp); }
Dense log(const Dense& x) { return mapped(x, std::log); }
Dense tanh(const Dense& x) { return mapped(x, std::tanh); }

Dense where(const Dense& condition, const Dense& a, const Dense& b) {
  const Shape shape = common_shape(condition.shape, common_shape(a.shape, b.shape));
  const std::vector<double> flags = spread(condition, shape);
  const std::vector<double> others = spread(b, shape);
  std::vector<double> values = spread(a, shape);
  for (std::size_t i = 0; i < values.size(); ++i)
    if (flags[i] == 0) values[i] = others[i];
  return {shape, std::move(values)};
}

Dense matmul(const Dense& a, const Dense& b) {
  const int64_t rows = a.shape[a.shape.ndim() - 2];
  const int64_t depth = a.shape[a.shape.ndim() - 1];
  const int64_t columns = b.shape[b.shape.ndim() - 1];
  const auto with_sides = [&](int64_t down, int64_t across) {
    Shape shape = common_shape(a.shape, b.shape);
    shape[shape.ndim() - 2] = down;
    shape[shape.ndim() - 1] = across;
    return shape;
  };
  const std::vector<double> left = spread(a, with_sides(rows, depth));
  const std::vector<double> right = spread(b, with_sides(depth, columns));
  std::vector<double> sums(with_sides(rows, columns).elements());
  for (int64_t row = 0; row < std::ssize(sums) / columns; ++row)
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t j = 0; j < columns; ++j)
        sums[row * columns + j] +=
            left[row * depth + k] * right[(row / rows * depth + k) * columns + j];
  return {with_sides(rows, columns), std::move(sums)};
}

Dense sum_along(const Dense& x, int axis) {
  return folded(x, axis, [](const auto& line) { return std::reduce(line.begin(), line.end()); });
}

Dense max_along(const Dense& x, int axis) {
  return folded(x, axis, [](const auto& line) {
    return first_nan(line) != line.end() ? nan : std::ranges::max(line);
  });
}

Dense argmin_along(const Dense& x, int axis) {
  return folded(x, axis, [](const auto& line) {
    const auto found = first_nan(line);
    return static_cast<double>((found != line.end() ? found : std::ranges::min_element(line)) -
                               line.begin());
  });
}

} // namespace afx::test::dense
