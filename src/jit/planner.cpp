#include "jit/planner.hpp"

#include "jit/passes.hpp"
#include "jit/warm.hpp"
#include "runtime/counters.hpp"
#include "runtime/describe.hpp"
#include "runtime/loader.hpp"
#include "runtime/lock.hpp"
#include "runtime/options.hpp"
#include "runtime/run/coefficient.hpp"
#include "support/text.hpp"

#include <list>

namespace afx::jit {

Planner::Planner(runtime::Context& context, const runtime::Compiler* compiler, Tuning tuning,
                 std::shared_ptr<Tuner> tuner)
    : context_(context), compiler_(compiler), tuning_(tuning), tuner_(std::move(tuner)) {}

Planner& Planner::of(runtime::Context& context) {
  const Options& options = detail::options();
  const runtime::Compiler* compiler = context.backend->compiler();
  auto& planners = runtime::immortal<std::list<Planner>>();
  std::shared_ptr<Tuner> tuner;
  for (Planner& planner : planners) {
    if (&planner.context_ != &context || planner.compiler_ != compiler ||
        planner.tuner_->cache_dir() != options.cache_dir)
      continue;
    if (planner.tuning_ == options.tuning) return planner;
    tuner = planner.tuner_;
  }
  if (tuner == nullptr) tuner = std::make_shared<Tuner>(context, options.cache_dir);
  return planners.emplace_back(Planner(context, compiler, options.tuning, std::move(tuner)));
}

std::shared_ptr<BoundPlan> Planner::plan_for(const Trace& trace, runtime::Caution::Order order,
                                             int64_t chunk_bytes) {
  Plans* cached = plans_.find(trace.key());
  Plans& known = cached != nullptr ? *cached : plans_.insert(trace.key(), {});
  Variants& plans = chunk_bytes == 0 ? known.whole : known.stepwise;
  const int revision = tuning_ == Tuning::off ? 0 : tuner_->revision();
  if (plans.chunk_bytes != chunk_bytes || plans.tuned_after != revision)
    plans = {{}, chunk_bytes, revision};
  for (int level = 0;; ++level) {
    PlanFamily& family = plans.by_caution[static_cast<std::size_t>(order)][level];
    std::shared_ptr<BoundPlan> bound = family.find(trace);
    if (bound == nullptr) {
      Advisor untuned;
      bound = family.add(make_plan(trace,
                                   {context_.backend->profile(), chunk_bytes,
                                    compiler_ == nullptr || known.is_interpreted},
                                   tuning_ == Tuning::off ? untuned : *tuner_,
                                   {static_cast<runtime::Caution::Scalars>(level), order},
                                   family.trust()),
                         trace);
      ++runtime::counters().plans;
    }
    if (has_safe_coefficients(bound->plan, trace.numbers()))
      return bound; // The last level has none.
  }
}

bool Planner::prepare(BoundPlan& bound, const Trace& trace, Device device,
                      runtime::KernelCode* only) {
  const Options& options = detail::options();
  if (tuning_ == Tuning::measure && tuner_->measure_what_was_asked()) return false;
  if (!options.warm.empty() && warm_cache(trace, bound.plan.caution)) return false;
  const bool is_loaded = only != nullptr ? only->module != nullptr : bound.plan.is_loaded;
  if (!is_loaded && options.debug >= 2) log_line(describe(bound.plan, device));
  if (only != nullptr) return runtime::load_kernels({&only, 1}, *context_.backend);
  try {
    return load_kernels(bound.plan, *context_.backend);
  } catch (const runtime::NeedsCompiler&) {
    plans_.insert(trace.key(), {}) = {.whole = {}, .stepwise = {}, .is_interpreted = true};
    return false;
  }
}

} // namespace afx::jit
