#pragma once

#include "jit/contract/tiled_nest.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// Turns each product so that its left factor follows the rows, and chooses its arithmetic, the
/// tiles and the slices. The arithmetic of a product follows from that product and the device
/// alone. Returns false if the kernel cannot be made.
bool try_arrange(TiledNest& tiled, const Target& target);

/// Changes an arranged kernel that stores one product to small tiles, whose threads share out the
/// sum. It is for a GPU.
void share_out_depth(TiledNest& tiled, ir::ProductTile tile);

/// Of one block on a GPU.
int shared_bytes_of(const ir::Contraction& form);

} // namespace afx::jit
