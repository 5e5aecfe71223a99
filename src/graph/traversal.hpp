#pragma once

#include "graph/node.hpp"

namespace afx::graph {

using Roots = SmallVector<Node*, 4>;

/// The nodes behind some roots, inputs first. While it lives each has its position in `entry`, so
/// the Lock must be held throughout.
class Traversal {
public:
  explicit Traversal(const Roots& roots);
  ~Traversal();
  Traversal(const Traversal&) = delete;
  Traversal& operator=(const Traversal&) = delete;

  const SmallVector<Node*>& nodes() const { return nodes_; }
  /// Whether anything but the traversed nodes refers to it.
  bool is_named(const Node& node) const { return node.references > uses_[node.entry]; }

private:
  void visit(Node& root);
  void append(Node& node);

  SmallVector<Node*> nodes_;
  SmallVector<int> uses_;
};

/// A view whose source has been stored becomes stored too, in the same buffer.
void settle(Node& node);

} // namespace afx::graph
