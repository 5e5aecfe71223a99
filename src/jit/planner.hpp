#pragma once

#include "jit/plan_family.hpp"
#include "jit/tune/tuner.hpp"
#include "runtime/context.hpp"
#include "runtime/options.hpp"
#include "support/lru_cache.hpp"

#include <memory>
#include <span>

namespace afx::jit {

/// The plan cache. A plan holds its modules and its tuned choices, so there is one for each device,
/// compiler and source of those choices. The caller holds the Lock.
class Planner {
public:
  /// Under this thread's options. It lives for ever.
  static Planner& of(runtime::Context& context);

  /// Whether its plans depend on how their arrays are aligned.
  bool needs_alignment() const {
    return context_.backend->profile().is_gpu || !detail::options().warm.empty();
  }

  /// The boldest plan of this order that suits the numbers. With `chunk_bytes`, a stepwise one.
  std::shared_ptr<BoundPlan> plan_for(const Trace& trace, runtime::Caution::Order order = {},
                                      int64_t chunk_bytes = 0);

  /// Makes a plan ready to run, or `only` a kernel that stands for its steps. Returns false if that
  /// released the Lock or outdated the plan, and the caller must start again.
  bool prepare(BoundPlan& bound, const Trace& trace, Device device,
               runtime::KernelCode* only = nullptr);

private:
  struct Variants {
    template <class T> using Levels = std::array<T, runtime::Caution::levels>;

    Levels<Levels<PlanFamily>> by_caution = {}; ///< By order, then scalars.
    int64_t chunk_bytes = 0;
    int tuned_after = 0; ///< The tuner's revision.
  };
  struct Plans {
    Variants whole;
    Variants stepwise;
    bool is_interpreted = false; ///< The compiler has failed on one.
  };

  Planner(runtime::Context& context, const runtime::Compiler* compiler, Tuning tuning,
          std::shared_ptr<Tuner> tuner);

  runtime::Context& context_;
  const runtime::Compiler* compiler_;
  Tuning tuning_;
  std::shared_ptr<Tuner> tuner_; ///< Shared by those with one device, compiler and cache folder.
  LruCache<Plans> plans_{1024, 4 * mebibyte};
};

} // namespace afx::jit
