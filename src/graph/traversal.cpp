#include "graph/traversal.hpp"

namespace afx::graph {

Traversal::Traversal(const Roots& roots, bool (*is_leaf)(const Node&)) : is_leaf_(is_leaf) {
  for (Node* root : roots) visit(*root);
}

Traversal::~Traversal() {
  for (Node* node : nodes_) node->entry = -1;
}

void Traversal::append(Node& node) {
  node.entry = count_of(nodes_);
  nodes_.push_back(&node);
  uses_.push_back(0);
  for (const Value& input : node.inputs)
    if (input->entry >= 0) ++uses_[input->entry];
}

void Traversal::visit(Node& root) {
  SmallVector<std::pair<Node*, std::size_t>, 32> path;
  const auto enter = [&](Node& node) {
    if (node.entry >= 0) return;
    path.emplace_back(&node, is_leaf_ != nullptr && is_leaf_(node) ? node.inputs.size() : 0);
  };
  for (enter(root); !path.empty();) {
    auto& [node, next] = path.back();
    if (next < node->inputs.size()) {
      enter(*node->inputs[next++]);
      continue;
    }
    if (node->entry < 0) append(*node);
    // A tuple gives all its results at once, also those that no root needs.
    for (Node* result : node->results)
      if (result != nullptr) append(*result);
    path.pop_back();
  }
}

} // namespace afx::graph
