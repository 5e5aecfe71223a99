#pragma once

#include "term.hpp"

namespace bench::random {

/// The arrays that stand for some terms.
using Bindings = std::map<const Term*, Value>;

/// The inputs of a formula, in memory. They have the same values each time.
Bindings make_inputs(const Term& formula);
/// The graph that the formula's code records. Nothing is computed yet.
Value record(const Term& formula, Bindings inputs);
/// Records the formula, and starts its work.
Value evaluate(const Term& formula, const Bindings& inputs);

} // namespace bench::random
