#pragma once

#include "graph/node.hpp"

#include <span>

namespace afx::graph {

using Roots = SmallVector<Node*, 4>;

/// The nodes behind some roots, inputs first. While it lives each has its position in `entry`, so
/// the Lock must be held throughout.
class Traversal {
public:
  /// `is_leaf`, if given, picks pending nodes that it does not look behind.
  explicit Traversal(const Roots& roots, bool (*is_leaf)(const Node&) = nullptr);
  ~Traversal();
  Traversal(const Traversal&) = delete;
  Traversal& operator=(const Traversal&) = delete;

  const SmallVector<Node*>& nodes() const { return nodes_; }
  /// Whether anything but the traversed nodes refers to it.
  bool is_named(const Node& node) const { return outside_references(node) > 0; }
  int outside_references(const Node& node) const { return node.references - uses_[node.entry]; }

private:
  void visit(Node& root);
  void append(Node& node);

  bool (*is_leaf_)(const Node&);
  SmallVector<Node*> nodes_;
  SmallVector<int> uses_;
};

/// Numbers some nodes while it lives, as a Traversal does.
class Numbering {
public:
  explicit Numbering(std::span<Node* const> nodes) : nodes_(nodes) {
    for (int i = 0; i < count_of(nodes); ++i) nodes[i]->entry = i;
  }
  ~Numbering() {
    for (Node* node : nodes_) node->entry = -1;
  }
  Numbering(const Numbering&) = delete;
  Numbering& operator=(const Numbering&) = delete;

private:
  std::span<Node* const> nodes_;
};

} // namespace afx::graph
