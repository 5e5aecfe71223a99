#include "manual/snippets.hpp"

namespace afx::test {
namespace {

TEST_CASE("manual: grad", "[manual]") {
  const Matrix<double> X{{1, 0}, {1, 1}, {1, 2}};
  const Vector<double> y{1, 3, 5};
  const auto loss = [&](const Vector<double>& w) { return sum(square(X * w - y)); };

  Vector<double> w{0, 0};
  SHOWS("[-18. -26.]", grad(loss)(w));
  SHOWS("[[ 6. 6.] [ 6. 10.]]", hessian(loss)(w));
  for (int step = 0; step < 400; ++step) w -= 0.1 * grad(loss)(w);
  SHOWS("[1. 2.]", w);
}

TEST_CASE("manual: trees", "[manual]") {
  using Line = std::pair<Scalar<double>, Scalar<double>>;
  const auto miss = [](const Line& line, double x) { return square(line.first * x + line.second); };

  const Line line{1, 1};
  const auto step = [](const auto& p, const auto& g) { return p - 0.25 * g; };
  const Line next = tree_map(step, line, grad(miss)(line, 2.0));
  SHOWS("-2.0", next.first);
}

TEST_CASE("manual: vmap", "[manual]") {
  const Matrix<double> points{{3, 4}, {0, 2}};
  const auto length = [](const Vector<double>& p) { return norm(p); };
  SHOWS("[5. 2.]", vmap(length)(points));
  SHOWS("[[0.6 0.8] [0. 1. ]]", vmap(grad(length))(points));
}

TEST_CASE("manual: checkpoint", "[manual]") {
  const auto last_value = [](const Array<double>& rate) {
    const auto advance = checkpoint([&](Array<double> u) {
      for (int step = 0; step < 100; ++step) u += 1e-4 * rate * u;
      return u;
    });
    Array<double> u{1};
    for (int block = 0; block < 100; ++block) u = advance(u);
    return sum(u);
  };
  SHOWS("[2.71787414]", grad(last_value)(Array<double>{1}));
}

TEST_CASE("manual: custom_vjp", "[manual]") {
  using X = const Array<double>&;
  const auto rounded = custom_vjp([](X x) { return round(x); }, [](X /*x*/, X dy) { return dy; });
  const auto loss = [&](X x) { return sum(square(rounded(x))); };
  SHOWS("[2. 6.]", grad(loss)(Array<double>{1.2, 2.6}));
}

} // namespace
} // namespace afx::test
