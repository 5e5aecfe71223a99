#include "contractions/tiled.hpp"

#include "graph/traversal.hpp"

namespace afx::test {

void insist_on_tiles(const detail::Value& value) {
  const runtime::Lock lock;
  detail::explanation({&value, 1}); // It lowers the composite operations.
  const graph::Traversal traversal(graph::Roots{value.get()});
  for (detail::Node* node : traversal.nodes())
    if (node->is<prim::Product>() &&
        node->size() > std::max(node->inputs[0]->size(), node->inputs[1]->size()))
      node->marks.is_tiled = true;
}

int contractions_in(const detail::Value& value) {
  insist_on_tiles(value);
  const std::string plan = detail::explanation({&value, 1});
  int count = 0;
  for (std::size_t at = 0; (at = plan.find("contraction in", at + 1)) != std::string::npos;)
    ++count;
  return plan.find(" 0 library calls") != std::string::npos ? count : -1;
}

} // namespace afx::test
