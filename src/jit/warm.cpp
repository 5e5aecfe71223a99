#include "jit/warm.hpp"

#include "jit/passes.hpp"
#include "jit/plan_family.hpp"
#include "runtime/loader.hpp"
#include "runtime/lock.hpp"
#include "runtime/options.hpp"
#include "support/lru_cache.hpp"

#include <fmt/format.h>

#include <map>

namespace afx::jit {
namespace {

/// The plans whose kernels are in the cache. They have guards of their own, since a GPU tells apart
/// sizes for which the CPU has one plan.
struct WarmedPlans : LruCache<PlanFamily> {
  WarmedPlans() : LruCache(1024, 4 * mebibyte) {}
};

const runtime::Compiler& compiler_for(int capability) {
  auto& compiler =
      runtime::immortal<std::map<int, std::unique_ptr<runtime::Compiler>>>()[capability];
  if (compiler == nullptr) compiler = runtime::cuda_compiler(capability);
  return *compiler;
}

} // namespace

bool warm_cache(const Trace& trace, runtime::Caution caution) {
  const int capability = runtime::warmed_capability();
  const std::string key =
      fmt::format("{} {} {} {}\n{}", capability, static_cast<int>(caution.scalars),
                  static_cast<int>(caution.order), detail::options().cache_dir, trace.key());
  const auto family = [&]() -> PlanFamily& {
    return runtime::immortal<WarmedPlans>().insert(key, {});
  };
  if (family().find(trace) != nullptr) return false;

  Advisor untuned;
  PlanTemplate made =
      make_plan(trace, {runtime::nominal_gpu(capability)}, untuned, caution, family().trust());
  compile_into_cache(made.plan, compiler_for(capability));
  family().add(std::move(made), trace);
  return true;
}

} // namespace afx::jit
