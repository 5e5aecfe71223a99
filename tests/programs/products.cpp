// Products of small whole numbers, which are exact in any order, in the forms that are rewritten.

#include "programs/products.hpp"

namespace afx::test {
namespace {

template <class T> struct Factor {
  Matrix<T> matrix;
  naive::Tensor value;

  Factor t() const { return {matrix.t(), naive::permute(value, {1, 0})}; }
};

/// Stored by rows, by columns, or in every other column of a wider matrix.
template <class T> Factor<T> some_factor(Program& p, int64_t rows, int64_t columns) {
  const int layout = p.choose(4);
  if (layout == 0) return some_factor<T>(p, columns, rows).t();
  const int step = layout == 1 ? 2 : 1;
  const naive::Tensor wide =
      naive::generate({rows, step * columns}, [&](const naive::Index&) { return p.draw(7) - 3; });
  return {array_of<T>(wide)(slice(), slice({}, {}, step)),
          naive::generate({rows, columns}, [&](const naive::Index& i) {
            return wide.data[step * (i[0] * columns + i[1])];
          })};
}

template <class T> void add_product_of(Program& p, Factor<T> a) {
  if (p.choose(2) == 0) eval(a.matrix);
  if (p.choose(2) == 0) a = a.t();
  if (a.value.shape[0] > 100) a = a.t(); // Its Gram matrix would be large.
  const int64_t rows = a.value.shape[0];
  const int64_t columns = std::array{1, 2, 5, 16, 33}[p.choose(5)];
  const Factor<T> b = p.choose(5) == 0 ? a.t() : some_factor<T>(p, a.value.shape[1], columns);
  const naive::Tensor ab = naive::product(a.value, b.value);
  const auto add = [&](const auto& result, const naive::Tensor& expected) {
    if (p.choose(2) == 0) eval(result);
    // Adding zero settles the sign of a zero.
    p.add(result.array() + 0, map(expected, [](long double v) { return v + 0; }));
  };

  const int alpha = p.draw(7) - 3;
  const int beta = p.draw(5) - 2;
  const int form = p.choose(6);
  if (form <= 1) {
    Factor<T> c = some_factor<T>(p, rows, ab.shape[1]);
    const naive::Tensor updated = naive::generate(
        ab.shape, [&](const naive::Index& i) { return beta * c.value[i] - alpha * ab[i]; });
    if (form == 0) return add((alpha * a.matrix) * -b.matrix + beta * c.matrix, updated);
    c.matrix = beta * c.matrix - a.matrix * (b.matrix * (2 * alpha) / 2);
    add(c.matrix, updated);
  } else if (form == 2) {
    const Factor<T> c = some_factor<T>(p, ab.shape[1], 1 + p.choose(2));
    add(a.matrix * b.matrix * c.matrix, naive::product(ab, c.value));
  } else if (form == 3) {
    const int along = p.choose(2);
    add(sum(a.matrix * b.matrix, along, keepdims), naive::reduce(ab, along, [](const auto& line) {
          return std::accumulate(line.begin(), line.end(), 0.0L);
        }));
  } else if (form == 4) {
    const int row = p.draw(rows);
    const auto first = ab.data.begin() + row * ab.shape[1];
    add((a.matrix * b.matrix)(row), {{ab.shape[1]}, {first, first + ab.shape[1]}});
  } else {
    add((a.matrix * b.matrix).t(), naive::permute(ab, {1, 0}));
  }
}

} // namespace

void add_product(Program& program, const Array<int>& x, const naive::Tensor& value) {
  const int64_t columns = value.shape.back();
  naive::Tensor small = map(value, [](long double v) { return (static_cast<int>(v) & 3) - 1; });
  small.shape = {x.size() / columns, columns};
  if (x.size() > 4000) return; // No sum may pass 2²⁴.
  const Matrix<int> a = reshape((x & 3) - 1, small.shape);
  if (program.choose(2) == 0) add_product_of<float>(program, {cast<float>(a), small});
  else add_product_of<double>(program, {cast<double>(a), small});
}

} // namespace afx::test
