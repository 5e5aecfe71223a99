#pragma once

#include "graph/node.hpp"

#include <span>
#include <vector>

namespace afx::graph {

/// The nodes behind some roots, inputs first. While it lives each has its position in `entry`, so
/// the Lock must be held throughout.
class Traversal {
public:
  explicit Traversal(std::span<Node* const> roots);
  ~Traversal();
  Traversal(const Traversal&) = delete;
  Traversal& operator=(const Traversal&) = delete;

  const std::vector<Node*>& nodes() const { return nodes_; }
  /// Whether anything but the traversed nodes refers to it.
  bool is_named(const Node& node) const { return node.references > uses_[node.entry]; }

private:
  void visit(Node& root);
  void append(Node& node);

  std::vector<Node*> nodes_;
  std::vector<int> uses_;
};

/// A view whose source has been stored becomes stored too, in the same buffer.
void settle(Node& node);

} // namespace afx::graph
