#include "transforms/differences.hpp"

#include <afx/interop/pointer.hpp>

#include <boost/hana/define_struct.hpp>

#include <map>
#include <thread>

namespace afx::test {
namespace {

struct Layer {
  BOOST_HANA_DEFINE_STRUCT(Layer, (Matrix<double>, weights), (Vector<float>, bias));
};

TEST_CASE("a gradient is a tree like its argument", "[transforms]") {
  using Model = std::tuple<std::vector<Layer>, std::map<std::string, Scalar<double>>,
                           std::pair<Doubles, std::array<Doubles, 2>>>;
  const Doubles shared{1, 2};
  const Model model{{Layer{{{1, 2}, {3, 4}}, {5, 6}}},
                    {{"gain", 2}, {"unused", 7}},
                    {shared, {shared, Doubles{3}}}};
  const auto loss = [](const Model& m, double scale) {
    const auto& [layers, numbers, rest] = m;
    return scale * numbers.at("gain") *
               sum(layers[0].weights * rest.first.vector() + layers[0].bias) +
           sum(square(rest.second[0]));
  };
  const auto [value, g] = value_and_grad(loss)(model, 0.5);
  static_assert(std::same_as<decltype(g), const Model>);
  CHECK(value.item() == 32);
  CHECK_VALUES(std::get<0>(g)[0].weights, {1, 2, 1, 2});
  CHECK_VALUES(std::get<0>(g)[0].bias, {1, 1});
  CHECK(std::get<1>(g).at("gain").item() == 13.5);
  CHECK(std::get<1>(g).at("unused").item() == 0);
  CHECK_VALUES(std::get<2>(g).first, {4, 6});
  CHECK_VALUES(std::get<2>(g).second[0], {2, 4});

  const Model next = tree_map([](const auto& p, const auto& d) { return p - 2 * d; }, model, g);
  eval(next);
  CHECK(explain(next) == "nothing to compute\n");
  CHECK_VALUES(std::get<0>(next)[0].bias, {3, 4});
  const auto first = [](const Doubles& a, const Doubles& /*b*/) { return a; };
  CHECK_FAILS(ShapeError, tree_map(first, std::vector{shared}, std::vector{shared, shared}),
              "lengths");
}

TEST_CASE("jacobians have the axes of the result and then of the argument", "[transforms]") {
  const Matrix<double> a = counting({2, 3});
  const Matrix<double> wide =
      jacobian([&](const Vector<double>& x) { return a * x; })(Vector<double>{1, 1, 1});
  const Matrix<double> tall =
      jacobian([&](const Vector<double>& x) { return a.t() * x; })(Vector<double>{1, 1});
  CHECK_VALUES(wide, a);
  CHECK_VALUES(tall, a.t());
  CHECK(jacobian([](const Doubles& x) { return sum(x, 0); })(a.array()).shape() == Shape(3, 2, 3));
  const auto cubic = [](const Vector<double>& x) { return x(0) * square(x(1)); };
  const Matrix<double> bends = hessian(cubic)(Vector<double>{2, 3});
  CHECK_VALUES(bends + 0, {0, 6, 6, 4});

  const auto both = [](const std::pair<Doubles, Doubles>& x) {
    return std::tuple(x.first * x.second, x.first);
  };
  const auto [product, copy] = jacobian(both)(std::pair(Doubles{2}, Doubles{3, 4}));
  CHECK_VALUES(product.first, {3, 4});
  CHECK_VALUES(product.second + 0, {2, 0, 0, 2});
  CHECK_VALUES(copy.second, {0, 0});
  CHECK_VALUES(jacobian([](const Complexes& z) { return square(z); })(Complexes{c128(1, 2)}),
               {c128(2, 4)});
}

TEST_CASE("the transformations nest, and tell their arguments apart", "[transforms]") {
  const auto power = [](const Scalar<double>& x) { return pow(x, 5.0); };
  CHECK(grad(grad(grad(grad(power))))(2.0).item() == 240);
  const auto outer_loss = [](const Scalar<double>& x) {
    return x * grad([&](const Scalar<double>& y) { return x + y; })(x);
  };
  CHECK(grad(outer_loss)(3.0).item() == 1);
  const auto stopped = [](const Scalar<double>& x) { return x * stop_gradient(x * x); };
  CHECK(grad(stopped)(3.0).item() == 9);
  CHECK(grad(grad(stopped))(3.0).item() == 0);
  CHECK(jvp(stopped, 3.0, 1.0).second.item() == 9);
  CHECK_VALUES(vmap(stopped)(Vector<double>{1, 2}), {1, 8});

  const Vector<double> v{1, 2, 3};
  const Matrix<double> table = vmap([&](const Scalar<double>& a) {
    return vmap([&](const Scalar<double>& b) { return a * 10 + b; })(v);
  })(v);
  CHECK_VALUES(table, {11, 12, 13, 21, 22, 23, 31, 32, 33});
  const auto total = [&](const Scalar<double>& w) {
    return sum(vmap([&](const Scalar<double>& x) { return square(w * x); })(v));
  };
  CHECK(grad(total)(2.0).item() == 56);
}

TEST_CASE("the function may evaluate, branch on values and use threads", "[transforms]") {
  const auto halved = [](Doubles x) {
    while (max(abs(x)).item() > 1) eval(x = x * x / 8);
    return sum(x);
  };
  CHECK_VALUES(grad(halved)(Doubles{4, 2}), {0.5, 0.0625});
  CHECK(jvp(halved, Doubles{4, 2}, Doubles{1, 0}).second.item() == 0.5);
  CHECK_VALUES(vmap(grad(halved))(Doubles{{4}, {2}, {0.5}}), {0.5, 0.5, 1});
  const auto elsewhere = [](const Doubles& x) {
    Doubles y;
    std::thread([&] { y = x * x; }).join();
    return sum(y);
  };
  CHECK_VALUES(grad(elsewhere)(Doubles{3}), {6});
}

TEST_CASE("a pullback can be called again, after the arguments have changed", "[transforms]") {
  Doubles x{1, 2};
  const auto [y, back] = vjp([](const Doubles& at) { return at * at * at; }, x);
  x(0) = 100;
  eval(x, y);
  CHECK_VALUES(back(Doubles{1, 0}) + 0, {3, 0});
  CHECK_VALUES(back(Doubles{1, 1}), {3, 12});
}

TEST_CASE("vmap gives what a loop gives", "[transforms]") {
  const Doubles table{10, 20, 30};
  const auto looked_up =
      vmap([&](const Array<int>& i, const Doubles& scale) { return table(i) * scale; });
  CHECK_VALUES(looked_up(Array<int>{2, -3}, Doubles{1, 2}), {30, 20});
  CHECK_FAILS(IndexError, check(looked_up(Array<int>{0, 3}, Doubles{1, 2})), "3 is out of range");
  CHECK_FAILS(ShapeError, looked_up(Array<int>{0}, table), "vmap", "(1,)", "(3,)");
  const auto positives = [](const Doubles& x) { return Doubles(x(x > 0)); };
  CHECK_VALUES(vmap(positives)(Doubles{{1, -1}, {-2, 2}}), {1, 2});
  CHECK_FAILS(ShapeError, vmap(positives)(Doubles{{1, -1}, {2, 2}}), "rows 0 and 1");
  const auto least = vmap([](const Doubles& x) { return min(x(x > 0)); });
  CHECK_FAILS(ValueError, check(least(Doubles{{1}, {-1}})), "all false");
  const auto inverses = vmap([](const Doubles& a) { return inv(a); });
  CHECK_FAILS(LinalgError, check(inverses(Doubles{{{1}}, {{0}}})), "inv");

  Rng rng(1);
  Rng twin(1);
  const Doubles noisy =
      vmap([&](const Doubles& x) { return x + randu<double>({2}, rng); })(zeros<double>({3, 2}));
  CHECK_VALUES(noisy, randu<double>({3, 2}, twin));

  Doubles kept;
  vmap([&](const Doubles& x) { return kept = 2 * x; })(table);
  CHECK_FAILS(ValueError, (kept + 1).item(), "made inside vmap");
}

TEST_CASE("custom_vjp replaces a derivative, in both modes and under vmap", "[transforms]") {
  const auto rounded = custom_vjp([](const Doubles& x) { return round(x); },
                                  [](const Doubles& /*x*/, const Doubles& dy) { return dy; });
  CHECK_VALUES(grad([&](const Doubles& x) { return sum(square(rounded(x))); })(Doubles{1.2, 2.6}),
               {2, 6});

  const auto scaled_exp = custom_vjp(
      [](const Doubles& x, const Doubles& gain, double rate) { return gain * exp(rate * x); },
      [](const Doubles& /*x*/, const Doubles& gain, double rate, const Doubles& y,
         const Doubles& dy) { return std::tuple(dy * y * rate, dy * y / gain); });
  const Smooth f = [&](const Doubles& x) { return scaled_exp(x(0), x(1) + 2, 0.5); };
  CHECK(fault_in_derivatives(f, sample({2, 3})) == "");
  const auto through_rows = [&](const Doubles& x) { return sum(vmap(rounded)(x) * x); };
  CHECK_VALUES(grad(through_rows)(Doubles{{1.25}, {2.75}}), {2.25, 5.75});

  const auto capturing = [&](const Doubles& w) {
    return sum(custom_vjp([&](const Doubles& x) { return x * w; },
                          [](const Doubles& /*x*/, const Doubles& dy) { return 10 * dy; })(w));
  };
  CHECK_VALUES(grad(capturing)(Doubles{3}), {13});
  const auto wrong = custom_vjp([](const Doubles& x) { return sum(x); },
                                [](const Doubles& /*x*/, const Doubles& dy) { return dy; });
  CHECK_FAILS(ShapeError, grad(wrong)(Doubles{1, 2}), "custom_vjp", "()", "(2,)");
}

TEST_CASE("what has no derivative is named", "[transforms]") {
  const Doubles x{1, 2, 4};
  const auto edges = [](const Doubles& at) { return sum(histogram(at, 2).edges); };
  CHECK_FAILS(ValueError, grad(edges)(x), "no derivative", "histogram");
  CHECK_FAILS(ValueError, jvp(edges, x, x), "no derivative", "histogram");
  CHECK_VALUES(grad([](const Doubles& at) { return sum(at * histogram(at, 3).counts); })(x),
               {1, 1, 1});
  const auto lent = [](Doubles at) {
    static_cast<void>(write_pointer(at));
    return sum(at);
  };
  CHECK_FAILS(ValueError, grad(lent)(x), "no derivative", "pointer");
  const auto same = [](const Doubles& at) { return at; };
  CHECK_FAILS(ShapeError, grad(same)(x), "grad", "(3,)", "one number");
  CHECK_FAILS(ShapeError, jvp(same, x, Doubles{1}), "jvp", "(1,)", "(3,)");
  CHECK_FAILS(ShapeError, vjp(same, x).second(Doubles{1}), "vjp", "(1,)", "(3,)");
  CHECK_VALUES(grad([](const Doubles& at) { return sum(at); })(x), {1, 1, 1});
}

} // namespace
} // namespace afx::test
