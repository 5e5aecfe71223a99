#include "graph/backlog.hpp"

#include "graph/checks.hpp"
#include "graph/evaluate.hpp"
#include "graph/traversal.hpp"
#include "runtime/lock.hpp"

#include <algorithm>

namespace afx::graph {
namespace {

constexpr int max_depth = 32;
constexpr int64_t max_orphaned_bytes = 64 * mebibyte;
constexpr std::size_t max_checks = 256;

using Watched = List<Node, &Node::hook>;

struct Survey {
  /// Memory that only this pending work keeps alive.
  int64_t orphaned_bytes = 0;
  /// The node's statement occurs in its own ancestry.
  bool recurs = false;
};

bool is_same_statement(Node& a, Node& b) {
  const auto same_step = [](Instruction x, Instruction y) {
    return x.op == y.op && x.type == y.type;
  };
  if (a.form.index() != b.form.index() || a.shape != b.shape) return false;
  if (!a.is<Elementwise>()) return true;
  const auto& first = a.as<Elementwise>()->code;
  const auto& second = b.as<Elementwise>()->code;
  return a.as<Elementwise>()->function == b.as<Elementwise>()->function &&
         std::equal(first.begin(), first.end(), second.begin(), second.end(), same_step);
}

/// Also tightens the estimates, which go stale as ancestors are evaluated.
Survey survey(Node& root) {
  const Traversal traversal(Roots{&root});
  Survey result;
  int64_t retained = 0;
  for (Node* node : traversal.nodes()) {
    if (node->is_pending()) {
      estimate_backlog(*node);
      node->retained = std::min(node->retained, retained);
      result.recurs = result.recurs || (node != &root && is_same_statement(*node, root));
      continue;
    }
    retained += node->retained;
    if (!traversal.is_named(*node))
      result.orphaned_bytes += node->stored().buffer->view_count == 1
                                   ? node->retained
                                   : std::min(node->bytes(), node->retained);
  }
  return result;
}

void limit_backlog(const Value& whole, int slack) {
  const runtime::Lock lock;
  const Value& x = own_part(whole);
  if (x->checks != nullptr && x->checks->size() > max_checks) settle_checks(x);
  if (!x->is_pending()) return;

  const int64_t allowance =
      slack * std::max(max_orphaned_bytes, 3 * std::min(x->bytes(), int64_t{1} << 50));
  if (x->depth <= slack * max_depth && x->retained <= allowance) return;
  const auto [orphaned_bytes, recurs] = survey(*x);
  if (x->depth > slack * max_depth || (recurs && orphaned_bytes > allowance))
    evaluate({&x, 1}, Manner::flush);
}

} // namespace

void limit_backlog_of_variable(const Value& x) { limit_backlog(x, 1); }
void limit_backlog_of_operand(const Value& x) { limit_backlog(x, 4); }

void watch(const Value& x) {
  constexpr int few = 4;
  constexpr int many = 32;
  const runtime::Lock lock;
  if (!x->is_pending() || x->retained < mebibyte || x->bytes() > x->retained / 8 ||
      x->hook.is_linked() || x->is_split)
    return;
  auto& watched = runtime::immortal<Watched>();
  watched.push_back(*x);

  int count = 0;
  int64_t retained = 0;
  for (const Node& node : watched) {
    ++count;
    retained = std::min(retained + node.retained, int64_t{1} << 60);
  }
  if (count <= few || (count <= many && retained <= few * max_orphaned_bytes)) return;
  const Value oldest = share(watched.front());
  watched.pop_front();
  if (survey(*oldest).orphaned_bytes >= mebibyte) evaluate(oldest);
}

void evaluate_small_gathers(const Node& x) {
  const runtime::Lock lock;
  SmallVector<Value> readers;
  for (Node& node : runtime::immortal<Watched>())
    if (node.is<Gather>() && node.inputs[0].get() == &x) readers.push_back(share(node));
  if (!readers.empty()) evaluate({readers.data(), readers.size()});
}

} // namespace afx::graph
