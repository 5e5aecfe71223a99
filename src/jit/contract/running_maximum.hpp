#pragma once

// A fold of exp(x - max(x)) need not wait for the maximum. It can take the greatest x so far
// instead, and rescale its total whenever that rises (Milakov and Gimelshein, 2018).

#include "jit/contract/tile_lowering.hpp"

namespace afx::jit {

bool is_shifted_exponential(const Nest& nest, int value);

/// Whether a value is one, but for rounding. If so, its maximum becomes the kernel's running one.
bool try_take_as_exponential(TileLowering& lowering, int value);

/// Gives a weighted sum weights that need no finished reduction, if those of the formula are
/// proportional to such an exponential, and perhaps divided by its sum.
bool try_weigh_early(TileLowering& lowering, ir::Contraction::WeightedSum& sum);

} // namespace afx::jit
