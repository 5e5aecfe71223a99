#pragma once

#include "jit/contract/draft.hpp"

namespace afx::jit {

/// Lets a kernel skip the tiles that one of its conditions hides, if all the hidden points of a row
/// have the same terms and weights. The kernel then decides by one point whether those count.
///
/// It adds the terms of a table that says how much of each tile is visible, and of a test that the
/// factors of the weighted sums are finite: zero times infinity would count.
void skip_hidden_tiles(Program& program, ContractionDraft& draft, const TiledNest& tiled);

} // namespace afx::jit
