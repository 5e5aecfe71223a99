// A plan that is given new sizes must be the plan that those sizes would have got.

#include "internal/gpu_plan.hpp"
#include "jit/plan_family.hpp"
#include "support/catch.hpp"
#include "support/testing.hpp"

#include <fmt/ranges.h>

#include <map>

namespace afx::test {
namespace {

/// All that a plan does, but for which of its buffers it reuses.
std::string contents_of(const runtime::Plan& plan) {
  std::string out;
  for (const runtime::Step& step : plan.steps) {
    out += summary_of(step) + '\n';
    if (const auto* gemm = std::get_if<runtime::GemmStep>(&step.work))
      out += fmt::format("{}\n",
                         std::tuple(gemm->a.byte, gemm->b.byte, gemm->c.byte, gemm->call.a.leading,
                                    gemm->call.b.leading, gemm->call.c.leading));
    const auto* kernel = std::get_if<runtime::KernelStep>(&step.work);
    if (kernel == nullptr) continue;
    const auto [grid, splits, across, down, barrier, shared_bytes, solo_phases] = kernel->launch;
    out += fmt::format("{} {} {}\n", std::hash<std::string>()(kernel->code->source),
                       std::tuple(grid, splits, across, down), kernel->words);
    for (const auto& pointer : kernel->pointers) out += fmt::format("{} ", pointer.address.byte);
  }
  return out;
}

class CheckedCache {
public:
  explicit CheckedCache(const runtime::DeviceProfile& device) : target_{device} {}

  void plan(const Array<float>& x) {
    const runtime::Lock lock;
    const detail::Value value = detail::value_of(x);
    detail::explanation({&value, 1}); // It lowers the composite operations.
    const graph::Capture capture({.roots = {value.get()}});
    jit::Advisor advisor;
    jit::PlanTemplate fresh = jit::make_plan(capture.trace, target_, advisor);
    jit::PlanFamily& family = families_[std::string(capture.trace.key())];
    if (const auto bound = family.find(capture.trace)) {
      REQUIRE(contents_of(bound->plan) == contents_of(fresh.plan));
    } else {
      family.add(std::move(fresh), capture.trace);
      ++plans;
    }
  }

  int plans = 0;

private:
  jit::Target target_;
  std::map<std::string, jit::PlanFamily> families_;
};

TEST_CASE("a plan with new sizes equals a new plan, for a GPU and for a CPU", "[internal]") {
  using Formula = std::function<Array<float>(Matrix<float>, int64_t)>;
  const std::vector<Formula> formulas{
      [](const auto& x, auto) { return x + x(0) * 2; },
      [](const auto& x, auto) { return exp(x.t()); },
      [](const auto& x, auto) { return var(x, 0); },
      [](const auto& x, auto) { return argmax(x, 1) * 1.F; },
      [](const auto& x, auto) { return divide(exp(x), sum(exp(x), 1, keepdims)); },
      [](const auto& x, auto) { return x.t() * tanh(x * x(0)); },
      [](const auto& x, auto) { return x * x.t() * x(slice(), slice(0, 2)); },
      [](const auto& x, auto k) { return sum((x + 1)(slice(), k)); },
      [](auto x, auto k) {
        x = x + 1;
        x(slice(1, {}), slice(k, {})) = x(slice(0, -1), slice(k, {})) * 2;
        return x;
      }};
  CheckedCache cache(GENERATE(runtime::nominal_gpu(90), runtime::DeviceProfile()));
  const Array<float> pool = sample<float>({1 << 21});
  std::mt19937 engine(pool.size());
  const auto extent = [&] { return 3 + static_cast<int64_t>(engine() % (4 << engine() % 9)); };
  constexpr int sizes = 150;
  for (const Formula& formula : formulas)
    for (int i = 0; i < sizes; ++i) {
      const Shape shape(extent(), extent());
      INFO("formula " << &formula - formulas.data() << " of " << shape);
      cache.plan(
          formula(reshape(pool(slice(0, shape.elements())), shape).matrix(), engine() % shape[1]));
    }
  CHECK(cache.plans < sizes * std::ssize(formulas) / 2);
}

TEST_CASE("a GPU makes a few plans for moving offsets and growing sizes", "[internal]") {
  const Array<float> d = sample<float>({100, 1000});
  CheckedCache columns(runtime::nominal_gpu(90));
  CheckedCache prefixes(runtime::nominal_gpu(90));
  for (int k = 2; k < 1000; ++k) {
    columns.plan(sum(d(slice(), k)));
    prefixes.plan(sum(2 * d(0, slice(0, k))));
  }
  CHECK(columns.plans <= 4);
  CHECK(prefixes.plans <= 4);
}

} // namespace
} // namespace afx::test
