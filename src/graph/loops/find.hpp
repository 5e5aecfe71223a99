#pragma once

// Recognising a loop among the nodes that a thread has recorded.

#include "graph/loops/body.hpp"

#include <optional>

namespace afx::graph {

/// What the nodes of one statement have in common in every iteration.
std::uint64_t signature_of(Node& node);

/// Whether a loop of such nodes can be rolled. A library's work cannot, unless a kernel can do it.
bool suits_rolling(std::span<Node* const> nodes);

struct FoundLoop {
  /// A Loop that has absorbed one iteration. It is null if the iterations gain more from being
  /// fused with each other.
  Value node = {};
  SmallVector<Node*> state = {}; ///< For try_absorb().
  std::size_t next = 0;          ///< The position of the next iteration's first node.
};

/// Looks for a run of iterations that takes up at least half of these pending nodes, which are in
/// the order of their recording.
std::optional<FoundLoop> find_loop(std::span<Node* const> nodes);

/// Likewise for nodes that are whole iterations with this period, and whatever fusing would gain.
std::optional<FoundLoop> find_loop(std::span<Node* const> nodes, int period);

} // namespace afx::graph
