// What is decided for a GPU whose doubles are slow, checked without one.

#include "internal/gpu_plan.hpp"
#include "linalg/reference.hpp"
#include "support/simulation.hpp"

namespace afx::test {
namespace {

constexpr int a100 = 80;
constexpr int rtx_4090 = 89;

/// The generated code of all the kernels that a card would get.
template <ArrayLike X> std::string source_for(int capability, const X& x) {
  std::string source;
  for (const runtime::KernelStep& kernel : gpu_kernels(x, {}, capability))
    source += kernel.code->source;
  return source;
}

TEST_CASE("floats are totalled in pairs only where doubles are slow", "[internal]") {
  const Array<float> x = sample<float>({4096, 2048});
  const auto check = [](const auto& expression, const std::string& state) {
    CHECK(lacks(source_for(rtx_4090, expression), {"Paired" + state}) == "");
    CHECK(source_for(a100, expression).find("Paired") == std::string::npos);
  };
  check(sum(x, 0), "Sum");
  check(mean(cast<c64>(x), 1), "Sum");
  check(cumsum(x, 1), "Sum");
  check(var(x, 1), "Moments");
  check(logsumexp(x), "Exponentials");

  const Array<float> triples = reshape(x(slice(0, 3072)), {-1, 3});
  for (const Array<float>& total :
       {Array<float>(sum(triples, 1)), Array<float>(concatenate({sum(x, 0), sum(x, 1)}))}) {
    CHECK(lacks(source_for(a100, total), {"double"}) == "");
    CHECK(source_for(rtx_4090, total).find("double") == std::string::npos);
  }
}

TEST_CASE("norms and routes of floats keep clear of slow doubles", "[internal]") {
  const bool has_fast_doubles = GENERATE(false, true);
  const Simulation simulation(1024 * mebibyte, has_fast_doubles);
  const ScopedOptions guard({.device = simulation.device()});
  const auto uses_doubles = [](const std::string& steps) {
    return lacks(steps, {"float64"}).empty() || lacks(steps, {"double"}).empty();
  };
  const Matrix<float> tall = sample<float>({5000, 12});
  CHECK(uses_doubles(source_for(rtx_4090, norm(tall, 0))) == has_fast_doubles);
  CHECK(uses_doubles(steps_run_for(qr(tall, QrRoute::cholesky))) == has_fast_doubles);
  CHECK(uses_doubles(steps_run_for(svd(tall, SvdRoute::polar))) == has_fast_doubles);
}

} // namespace
} // namespace afx::test
