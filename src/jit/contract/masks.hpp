#pragma once

#include "jit/contract/draft.hpp"

namespace afx::jit {

/// Lets a kernel skip the tiles that a mask hides, if it can tell by one point of each row whether
/// the hidden points count.
///
/// It adds the terms of a table that says how much of each tile is visible, and of the greatest
/// magnitudes of factors: a weight of zero counts beside infinity, and so does a bias beside a huge
/// product.
void skip_hidden_tiles(Program& program, ContractionDraft& draft, const TiledNest& tiled);

} // namespace afx::jit
