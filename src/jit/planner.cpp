#include "jit/planner.hpp"

#include "jit/fuse/cuts.hpp"
#include "jit/fuse/stages.hpp"
#include "jit/plan/steps.hpp"
#include "jit/rewrite/fold_products.hpp"
#include "jit/rewrite/one_pass_matvec.hpp"
#include "jit/rewrite/one_pass_variance.hpp"
#include "jit/rewrite/route_products.hpp"
#include "jit/rewrite/split_factor.hpp"
#include "runtime/counters.hpp"
#include "runtime/executor.hpp"
#include "runtime/lock.hpp"
#include "support/lru_cache.hpp"

#include <map>

namespace afx::jit {
namespace {

struct Plans {
  std::shared_ptr<runtime::Plan> folded;
  /// For numbers that are not safe as alpha or beta.
  std::shared_ptr<runtime::Plan> as_written;
};

struct PlanCache : LruCache<Plans> {
  PlanCache() : LruCache(1024, 4 * mebibyte) {}
};

/// A plan holds its modules, so it belongs to one device and one compiler.
using PlanCaches =
    std::map<std::pair<const runtime::Backend*, const runtime::Compiler*>, PlanCache>;

} // namespace

runtime::Plan make_plan(const Trace& trace, const runtime::Target& target, bool reassociate) {
  Program program = trace.program(reassociate);
  share_pass_of_variance(program);
  route_products(program, target);
  share_pass_of_matvecs(program, target);
  split_factors(program, target);
  fold_products(program, target);
  choose_cuts(program, target);
  const std::vector<Stage> stages = form_stages(program, target);
  return assemble(program, stages, trace.entries(), target);
}

std::shared_ptr<runtime::Plan> plan_for(const Trace& trace, std::span<const Number> numbers,
                                        runtime::Backend& backend) {
  Plans& plans =
      runtime::immortal<PlanCaches>()[{&backend, backend.compiler()}].insert(trace.bytes(), {});
  const auto ensure = [&](std::shared_ptr<runtime::Plan>& plan, bool reassociate) {
    if (plan == nullptr) {
      plan = std::make_shared<runtime::Plan>(make_plan(trace, backend.target(), reassociate));
      ++runtime::counters().plans;
    }
    return plan;
  };
  auto plan = ensure(plans.folded, true);
  return has_safe_coefficients(*plan, numbers) ? plan : ensure(plans.as_written, false);
}

} // namespace afx::jit
