#include "graph/loops/flush.hpp"

#include "graph/evaluate.hpp"
#include "graph/loops/find.hpp"
#include "graph/loops/journal.hpp"
#include "graph/traversal.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>

namespace afx::graph {
namespace {

constexpr int recent_nodes = 512;

bool is_periodic(std::span<const std::size_t> items) {
  for (std::size_t period = 1; 2 * period <= items.size(); ++period)
    if (std::equal(items.begin() + static_cast<int64_t>(period), items.end(), items.begin()))
      return true;
  return false;
}

/// Whether a few statements keep coming back, but not in a cycle. The first may have been cut
/// short.
bool is_irregular(std::span<const std::size_t> statements) {
  constexpr std::size_t least_statements = 8;
  if (statements.size() < least_statements || is_periodic(statements.subspan(1))) return false;
  SmallVector<std::pair<std::size_t, std::size_t>> successors;
  int surprises = 0; // One is only the end of a loop.
  for (std::size_t i = 2; i < statements.size(); ++i) {
    const auto known = std::ranges::find(successors, statements[i - 1],
                                         [](const auto& pair) { return pair.first; });
    if (known == successors.end()) successors.emplace_back(statements[i - 1], statements[i]);
    else if (std::exchange(known->second, statements[i]) != statements[i]) ++surprises;
  }
  return surprises >= 2 && 3 * successors.size() <= statements.size();
}

/// The values that were assigned on the way to a traversal's root, if their order is irregular.
SmallVector<Value> irregular_steps(std::span<Node* const> recent) {
  SmallVector<std::size_t> statements;
  std::size_t hash = 0;
  const auto is_step = [](const Node* node) { return node->entry >= 0 && node->was_assigned; };
  for (Node* node : recent) {
    if (node->entry < 0) continue;
    boost::hash_combine(hash, signature_of(*node));
    if (is_step(node)) statements.push_back(std::exchange(hash, 0));
  }
  SmallVector<Value> steps;
  if (is_irregular({statements.data(), statements.size()}))
    for (Node* node : recent)
      if (is_step(node)) steps.push_back(share(*node));
  return steps;
}

/// The latest values of other variables that are made from the pending work of a traversal.
SmallVector<Value> companions(std::span<Node* const> recent, const Node& root) {
  const auto is_shared_work = [](const Node& node) {
    return node.entry >= 0 && node.is_pending() && !node.is<prim::View>() && !node.inputs.empty();
  };
  SmallVector<Node*> followers;
  SmallVector<Node*> latest;
  for (Node* node : recent) {
    if (node->entry >= 0) continue;
    bool follows = false;
    for (const Value& input : node->inputs) {
      const bool is_follower = std::ranges::count(followers, input.get()) > 0;
      follows = follows || is_follower || is_shared_work(*input);
      if (is_follower && node->was_assigned)
        latest.erase(std::remove(latest.begin(), latest.end(), input.get()), latest.end());
    }
    if (follows) followers.push_back(node);
    if (follows && node->was_assigned && node->is<prim::Statement>() && node->size() <= root.size())
      latest.push_back(node);
  }
  SmallVector<Value> values;
  for (Node* node : latest) values.push_back(share(*node));
  return values;
}

} // namespace

void flush(const Value& x) {
  SmallVector<Value> steps;
  SmallVector<Value> roots;
  {
    const std::span<Node* const> recent = Journal::own().newest(recent_nodes);
    const Traversal traversal(Roots{x.get()});
    steps = irregular_steps(recent);
    if (steps.empty()) roots = companions(recent, *x);
  }
  for (Value& step : steps) {
    const Value own = std::move(step);
    evaluate({&own, 1}, Manner::flush);
  }
  roots.push_back(x);
  evaluate({roots.data(), roots.size()}, Manner::flush);
}

} // namespace afx::graph
