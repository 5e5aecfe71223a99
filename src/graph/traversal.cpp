#include "graph/traversal.hpp"

namespace afx::graph {

void settle(Node& node) {
  const View* view = node.as<View>();
  if (view == nullptr || node.inputs[0]->is_pending()) return;
  Node& source = *node.inputs[0];
  const Layout layout = view->map.applied_to(source.layout(), node.shape);
  node.store({source.stored().buffer, layout.strides, layout.offset});
}

Traversal::Traversal(const Roots& roots) {
  for (Node* root : roots) visit(*root);
}

Traversal::~Traversal() {
  for (Node* node : nodes_) node->entry = -1;
}

void Traversal::append(Node& node) {
  node.entry = count_of(nodes_);
  nodes_.push_back(&node);
  uses_.push_back(0);
  for (const Value& input : node.inputs) ++uses_[input->entry];
}

void Traversal::visit(Node& root) {
  SmallVector<std::pair<Node*, std::size_t>, 32> path;
  const auto enter = [&](Node& node) {
    if (node.entry >= 0) return;
    settle(node);
    path.emplace_back(&node, 0);
  };
  for (enter(root); !path.empty();) {
    auto& [node, next] = path.back();
    if (next < node->inputs.size()) {
      enter(*node->inputs[next++]);
      continue;
    }
    if (node->entry < 0) append(*node);
    // A solver gives all its results at once, also those that no root needs.
    if (const Solver* solver = node->as<Solver>())
      for (Node* result : solver->pending_results)
        if (result != nullptr) append(*result);
    path.pop_back();
  }
}

} // namespace afx::graph
