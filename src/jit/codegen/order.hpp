#pragma once

#include "ir/kernel.hpp"

namespace afx::jit {

/// An order in which to make the values of an elementwise kernel, so that few are alive at once:
/// the last user of a value comes as soon as it can. Result by result, a recurrence with a side
/// chain, such as a count of its steps, would keep every step until that chain is reached.
///
/// It is empty if the kernel folds, factors or may skip runs, since its values then have their
/// places.
std::vector<int> order_for_short_lives(const ir::Kernel& kernel, const std::vector<bool>& varies);

} // namespace afx::jit
