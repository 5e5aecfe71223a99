#pragma once

#include "jit/rewrite/chain.hpp"

namespace afx::jit {

/// The order with the fewest multiplications. The written one stands unless another is clearly
/// cheaper.
Bracketing cheapest_order(Chain chain);

SymInt multiplications_in(const Chain& chain, const Bracketing& order);

} // namespace afx::jit
