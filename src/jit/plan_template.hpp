#pragma once

#include "jit/coincidences.hpp"
#include "runtime/plan.hpp"
#include "support/sym_int.hpp"

#include <functional>

namespace afx::jit {

/// What a new plan may rest on, to save work. Where that keeps changing, each change would make a
/// further plan, with kernels of its own.
struct Trust {
  bool coincidences = true; ///< That equal numbers, addresses and offsets stay equal.
  bool overlaps = true;     ///< That slices which are written keep overlapping as they do.
};

/// A plan for all the evaluations that have one key and pass its guards.
struct PlanTemplate {
  /// Writes some of the sizes of an evaluation into a copy of `plan`.
  using Binder = std::function<void(runtime::Plan&, SizeValues)>;

  SizeTape tape;
  runtime::Plan plan = {}; ///< With the sizes that it was made for.
  std::vector<Binder> binders = {};
  Coincidences coincidences = {};
  /// Those that all its bindings share.
  decltype(runtime::Graphs::replays) replays = runtime::Graphs().replays;

  void add_binder(Binder binder) {
    binder(plan, {});
    binders.push_back(std::move(binder));
  }
};

} // namespace afx::jit
