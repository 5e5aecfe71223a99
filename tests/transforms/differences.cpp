#include "transforms/differences.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace afx::test {
namespace {

constexpr double step = 1e-6;

Doubles stored(Doubles x) {
  eval(x);
  return x;
}

Doubles difference(const Smooth& f, const Doubles& x, const Doubles& v) {
  return stored((stored(f(stored(x + step * v))) - stored(f(stored(x - step * v)))) / (2 * step));
}

/// In units of the greatest expected element, since a difference errs alike in all.
std::string gap(const Doubles& actual, const Doubles& expected, double tolerance) {
  if (actual.shape() != expected.shape()) return "its shape is " + printed(actual.shape());
  std::vector<double> wanted = expected.to_vector();
  std::vector<double> found = actual.to_vector();
  double scale = 1;
  for (const double element : wanted) {
    if (!std::isfinite(element)) return "the function is not smooth here";
    scale = std::max(scale, std::abs(element));
  }
  for (std::vector<double>* list : {&wanted, &found})
    for (double& element : *list) element /= scale;
  return test::mismatch(found, wanted, tolerance);
}

} // namespace

std::string fault_in_derivatives(const Smooth& f, const Doubles& x) try {
  const Doubles y = stored(f(x));
  const Doubles v = sample(x.shape(), 11);
  const Doubles w = sample(y.shape(), 12);
  const Smooth forward = [&](const Doubles& at) { return jvp(f, at, v).second; };
  // The cotangent varies too, as it does inside a larger function.
  const Smooth reverse = grad([&](const Doubles& at) { return sum(sin(f(at) * 0.1) * w); });
  const auto along_v = [&](const Doubles& gradient) { return Doubles(sum(gradient * v)); };
  const auto weighted = [&](const Doubles& change) { return Doubles(sum(change * w)); };

  const Doubles slope = difference(f, x, v);
  const Doubles bend = difference(forward, x, v);
  const Doubles turn = difference(reverse, x, v);
  const Doubles rows = stored(stack({x, Doubles(x * 0.97), Doubles(x + 0.01 * v)}));
  const auto by_loop = [&](const Smooth& g) {
    return Doubles(stack({stored(g(rows(0))), stored(g(rows(1))), stored(g(rows(2)))}));
  };

  std::string faults;
  const auto compare = [&](const char* what, const Doubles& actual, const Doubles& expected,
                           double tolerance = 2e-6) {
    if (const std::string fault = gap(actual, expected, tolerance); !fault.empty())
      faults += fmt::format("{}: {}\n", what, fault);
  };
  compare("the value under jvp", jvp(f, x, v).first, y, 1e-11);
  compare("forward", forward(x), slope);
  compare("reverse", along_v(vjp(f, x).second(w)), weighted(slope));
  compare("checkpoint", along_v(vjp(checkpoint(f), x).second(w)), weighted(slope));
  compare("forward over forward", jvp(forward, x, v).second, bend);
  compare("reverse over forward", along_v(vjp(forward, x).second(w)), weighted(bend));
  compare("forward over reverse", jvp(reverse, x, v).second, turn);
  compare("reverse over reverse", vjp(reverse, x).second(v), turn);
  compare("vmap", vmap(f)(rows), by_loop(f), 1e-10);
  compare("vmap over reverse", vmap(reverse)(rows), by_loop(reverse), 1e-9);
  return faults;
} catch (const std::exception& error) {
  return error.what();
}

void check_derivatives(std::initializer_list<Case> cases) {
  for (const auto& [text, shape, f] : cases) {
    INFO(text);
    CHECK(fault_in_derivatives(f, sample(shape, 5)) == "");
  }
}

Complexes complex_of(const Doubles& x) { return x(0) + c128(0, 1) * x(1); }

Doubles parts_of(const Complexes& z) { return stack({real(z), imag(z)}); }

Doubles joined_parts(const std::vector<Doubles>& parts) {
  if (parts.size() == 1) return parts[0];
  std::vector<Doubles> lists(parts.size());
  std::ranges::transform(parts, lists.begin(), [](const Doubles& x) { return ravel(x); });
  return concatenate(lists);
}

} // namespace afx::test
