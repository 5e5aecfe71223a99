#pragma once

// Recognising a loop among the nodes that a thread has recorded.

#include "graph/loops/body.hpp"

#include <optional>

namespace afx::graph {

/// What the nodes of one statement have in common in every iteration.
std::uint64_t signature_of(Node& node);

/// Whether a loop of such nodes may gain from being rolled. Large elementwise work gains more from
/// fusing several iterations, and the large steps of a library need no help.
bool suits_rolling(std::span<Node* const> nodes);

struct FoundLoop {
  Value node;               ///< A Loop that has absorbed one iteration.
  SmallVector<Node*> state; ///< For try_absorb().
  std::size_t next;         ///< The position of the next iteration's first node.
};

/// Looks for a run of iterations that takes up at least half of these pending nodes, which are in
/// the order of their recording.
std::optional<FoundLoop> find_loop(std::span<Node* const> nodes);

} // namespace afx::graph
