#pragma once

#include "ir/kernel.hpp"

#include <vector>

namespace afx::jit {

/// The values to hide from a GPU's optimiser. It regroups a chain of integer minima and maxima, and
/// of `where`s that amount to them, in a time that doubles with each link. So every few links one
/// is passed through the prelude's opaque().
std::vector<bool> breaks_in_chains_of_choices(const ir::Kernel& kernel);

} // namespace afx::jit
