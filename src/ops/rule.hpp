#pragma once

#include "graph/observe.hpp"
#include "support/number.hpp"

#include <afx/transforms/derivatives.hpp>

namespace afx::ops {

using whole::Values;

/// As custom_vjp, for a result that was made from the arguments held constant. The rule takes the
/// arguments, the result and its cotangent.
inline graph::Value with_reverse_rule(const graph::Value& result, graph::Inputs arguments,
                                      std::function<Values(Values)> rule) {
  if (!graph::is_any_observed(arguments)) return result;
  arguments.insert(arguments.begin(), result);
  return graph::observe(whole::Custom{std::move(rule)}, arguments, [&] { return result; });
}

} // namespace afx::ops
