#include "transforms/differences.hpp"
#include "transforms/jax_samples.hpp"

namespace afx::test {
namespace {

Doubles gram_plus_one(const Doubles& x) { return matmul(x, x.t()) + eye<double>(3); }

Doubles with_writes(Doubles x) {
  x(slice(1, {}), 0) = x(0, slice(1, {})) * x(2, slice(0, 2));
  x(x < 0) *= x(x < 0);
  return x;
}

TEST_CASE("a sample of each family has the gradient and the curvature that JAX finds", "[rules]") {
  using Rows = Array<int>;
  const std::initializer_list<Case> cases{
      CASE((), logaddexp(x, x.t()) * sigmoid(x) + lgamma(x + 2) * erf(x)),
      CASE((), abs(exp(complex_of(x)) / (complex_of(x) + 2))),
      CASE((), prod(x, 0) + max(x, axis(1)) * var(x, 0) + norm(x, 1)),
      CASE((), cumprod(x, 1) + cumsum(x, 0)),
      CASE((), flip(roll(x, 1, 1), 0) * pad(x, 1, Pad::reflect)(slice(0, 3), slice(2, {}))),
      CASE((), with_writes(x)),
      CASE((), scatter_add(x, Rows{0, 0, 2}, x(Rows{1, 2, 1}) * x)),
      CASE((), sort(x) * median(x, 0)),
      CASE((), einsum("ij,kj->ik", x, matmul(x, x))),
      CASE((), solve(x, x(0)) * det(x) + lstsq(x(slice(), slice(0, 2)), x(1))(0)),
      CASE((), cholesky(gram_plus_one(x)) * eigvalsh(gram_plus_one(x))),
      CASE((), abs(std::get<1>(qr(x))) * svdvals(x) + square(std::get<0>(svd(x)))),
      CASE((), expm(x)),
      CASE((), abs(fft2(x)) + irfft(square(rfft(x)), 3)),
      CASE((), convolve(x, x(slice(0, 2)), ConvolveMode::same)),
      CASE((), sparse(Rows{0, 2, 2}, Rows{1, 0, 2}, x(0), {3, 3}) * x.matrix())};
  REQUIRE(cases.size() == jax_samples.size());
  const Doubles x = reshape(sin(square(arange<double>(1, 10))), {3, 3});
  for (const auto* expected = jax_samples.begin(); const Case& own : cases) {
    INFO(own.text);
    const auto [gradient, bend] =
        jvp(grad([&](const Doubles& at) { return sum(sin(own.f(at))); }), x, x.t());
    CHECK_VALUES(stack({gradient, bend}), std::vector(expected->begin(), expected->end()), 1e-9);
    ++expected;
  }
}

} // namespace
} // namespace afx::test
