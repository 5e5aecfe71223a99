#include "graph/backlog.hpp"

#include "graph/checks.hpp"
#include "graph/composite.hpp"
#include "graph/evaluate.hpp"
#include "graph/loops/flush.hpp"
#include "graph/loops/journal.hpp"
#include "graph/loops/run.hpp"
#include "graph/read.hpp"
#include "graph/retention.hpp"
#include "graph/traversal.hpp"
#include "runtime/lock.hpp"

#include <algorithm>

namespace afx::graph {
namespace {

constexpr int max_depth = 32;
constexpr int64_t max_orphaned_bytes = 64 * mebibyte;
constexpr int max_checks = 16384;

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
  const auto* first = a.as<prim::Primitive>();
  const auto* second = b.as<prim::Primitive>();
  if (a.form.index() != b.form.index() || a.shape != b.shape ||
      (first != nullptr && first->index() != second->index()))
    return false;
  if (const auto* call = a.as<prim::Call>()) return call->function == b.as<prim::Call>()->function;
  return !a.is<prim::Statement>() || std::ranges::equal(a.as<prim::Statement>()->code,
                                                        b.as<prim::Statement>()->code, same_step);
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

/// Whether a large view that is needed, or is not in the traversal, shares the node's buffer.
template <class Test> bool has_larger_user(Node& node, Test is_needed) {
  constexpr int most_views = 8;
  const Buffer& buffer = *node.stored().buffer;
  int count = 0;
  for (auto view = buffer.views.begin(); view != buffer.views.end() && count++ < most_views; ++view)
    if (view->bytes() > buffer.storage.bytes / 8 && (view->entry < 0 || is_needed(*view)))
      return true;
  return false;
}

/// The memory that the watched nodes keep alive, and that no value of a comparable size needs. It
/// includes the pending arrays that a later evaluation would store for their sake alone. The count
/// stops once it has passed the budget.
int64_t bytes_held_by(WatchList& watched) {
  Roots roots;
  for (Node& node : watched.nodes()) roots.push_back(&node);
  const Traversal traversal(roots);
  const SmallVector<Node*>& nodes = traversal.nodes();
  struct Users {
    int64_t largest = 0;    ///< The bytes of the largest value that has a name and needs the node.
    bool has_small = false; ///< One of its consumers serves only values far smaller than it.
  };
  SmallVector<Users> users(nodes.size());
  const auto is_needed = [&](const Node& node) {
    return users[node.entry].largest > node.bytes() / 8;
  };
  for (auto it = nodes.rbegin(); it != nodes.rend(); ++it) {
    int64_t& largest = users[(*it)->entry].largest;
    if (traversal.is_named(**it)) largest = std::max(largest, (*it)->bytes());
    for (const Value& input : (*it)->inputs) {
      Users& below = users[input->entry];
      below.largest = std::max(below.largest, largest);
      below.has_small = below.has_small || largest <= input->bytes() / 8;
    }
  }

  int64_t held = 0;
  for (Node* node : nodes) {
    if (traversal.is_named(*node) || node->size() == 0) continue;
    if (!node->is_pending()) {
      if (!is_needed(*node) && !has_larger_user(*node, is_needed)) held += node->retained;
    } else if (is_needed(*node) && users[node->entry].has_small && !node->is_like_product()) {
      held += node->bytes();
    }
    if (held > retention_budget) break;
  }
  return held;
}

void evaluate_oldest(WatchList& watched) {
  const Value oldest = share(watched.nodes().front());
  watched.remove(*oldest);
  if (oldest->runs > 0) return; // Another thread is computing it.
  try {
    evaluate({&oldest, 1}, Manner::trim);
  } catch (const Error&) { // Nobody has asked for the value. Whoever does gets the error again.
  }
}

/// Evaluates the oldest small results while they hold more than the budget. The `spared` newest are
/// left alone, since they may yet be fused with what follows.
void keep_to_budget(WatchList& watched, int spared) {
  // So many are worth measuring. Any more are a collection, and their weight is taken on trust.
  constexpr int many = 128;
  const auto room = [] { return retention_budget - underused_buffers().bytes(); };
  while (watched.size() > many && watched.weight() > room()) {
    if (Journal::own().try_postpone()) return;
    evaluate_oldest(watched);
  }
  if (watched.size() <= spared || watched.weight() <= room() || watched.weight_until_measuring > 0)
    return;
  const int64_t spare_room = room() - bytes_held_by(watched);
  watched.weight_until_measuring = std::max(spare_room / 2, retention_budget / 8);
  if (spare_room >= 0 || (spared > 0 && Journal::own().try_postpone())) return;
  for (int64_t due = watched.size() - spared; due > 0 && watched.size() > spared; --due)
    evaluate_oldest(watched);
}

/// It costs one comparison while the watched nodes weigh little.
void limit_retention() {
  constexpr int few = 4;
  WatchList& watched = watch_list();
  // What a route is made of is about to be evaluated anyway.
  if (watched.weight() > retention_budget / 2 && !is_lowering()) keep_to_budget(watched, few);
}

/// The program may drop large arrays long after it has made the last small result from them.
void limit_retention_when_quiet() {
  constexpr int quiet_period = 256;
  WatchList& watched = watch_list();
  if (watched.quiet_assignments < quiet_period || is_lowering()) return;
  watched.quiet_assignments = watched.weight_until_measuring = 0;
  keep_to_budget(watched, 0);
}

void limit_checks(const Value& x) {
  if (x->checks != nullptr && x->checks->depth > max_checks) settle_checks(x);
}

void limit_backlog(const Value& x, int slack) {
  limit_checks(x);
  if (!x->is_pending()) return;

  // A write holds the array that it replaces, and otherwise counts as what it writes.
  const int64_t bytes = std::min(std::max(x->bytes(), x->product_size), int64_t{1} << 50);
  const bool is_update = x->is<prim::Update>();
  const int64_t allowance =
      (is_update ? bytes : 0) +
      slack * std::max(max_orphaned_bytes,
                       3 * (is_update ? std::min(x->inputs[1]->bytes(), bytes) : bytes));
  // Until there is a new buffer, what the work keeps alive adds nothing to the program's peak.
  const int64_t buffers = Journal::own().buffers();
  const int deepest = std::max(slack * max_depth, Journal::own().extra_depth) +
                      (x->product_size > 0 ? 2 * max_depth : 0);
  if (x->depth <= deepest && (x->retained <= allowance || x->surveyed_at == buffers)) return;
  const auto [orphaned_bytes, recurs] = survey(*x);
  if (orphaned_bytes <= allowance) x->surveyed_at = buffers;
  if ((x->depth > deepest || (recurs && orphaned_bytes > allowance)) &&
      !Journal::own().try_postpone())
    flush(x);
}

/// Whether the journal has taken over from the limits.
bool is_left_to_journal() {
  Journal& journal = Journal::own();
  if (!journal.is_postponing()) return false;
  if (journal.is_due()) {
    const runtime::Lock lock;
    journal.advance();
    limit_retention_when_quiet();
  }
  return true;
}

} // namespace

void limit_backlog_of_variable(const Value& x) {
  const runtime::Lock lock;
  if (is_left_to_journal()) return limit_checks(own_part(x));
  limit_retention_when_quiet();
  limit_retention();
  if (!Journal::own().is_postponing()) limit_backlog(own_part(x), 1);
}

void make_room_for_derivative(std::span<const Value> arguments) {
  const runtime::Lock lock;
  Journal& journal = Journal::own();
  if (journal.is_postponing()) return;
  if (std::ranges::any_of(arguments, [](const Value& x) { return own_part(x)->depth > max_depth; }))
    evaluate(own_parts(arguments), Manner::flush);
  journal.extra_depth = 3 * max_depth;
}

[[gnu::noinline]] void apply_limits_to_operand(const Value& x) {
  if (is_left_to_journal()) return;
  const runtime::Lock lock;
  // Not for a stored one, which relocate() gives in the middle of an evaluation.
  if (x->is_pending()) limit_retention();
  if (!Journal::own().is_postponing()) limit_backlog(own_part(x), 4);
}

void apply_postponed_limits(Node& node) {
  const Value x = share(node);
  if (node.is<Loop>()) return run_iterations(node);
  estimate_backlog(node);
  if (!node.results.empty()) return; // A tuple is no array. Its results come next.
  if (node.is<prim::View>()) settle(node);
  if (!node.is<prim::Statement>() && !node.is<prim::Update>()) watch(x);
  (node.was_assigned ? limit_backlog_of_variable : limit_backlog_of_operand)(x);
}

void add_to_watch_list(const Value& x) {
  const runtime::Lock lock;
  if (!x->is_pending()) return;
  watch_list().add(*x);
  limit_retention();
}

void limit_views_of(const Value& x) {
  constexpr int most_views = 64;
  if (x->is_pending()) return;
  int readers = 0;
  for (auto reader = x->readers.begin(); reader != x->readers.end() && readers <= most_views;
       ++reader)
    ++readers;
  if (x->stored().buffer->view_count + readers <= most_views) return;
  settle_views();
  SmallVector<Value> others;
  int64_t bytes = 0;
  for (Node& view : x->stored().buffer->views) {
    if (&view == x.get() || view.runs > 0) continue;
    others.push_back(share(view));
    bytes += std::min(view.bytes(), x->bytes());
  }
  if (2 * bytes > x->bytes()) return;
  for (const Value& view : others) relocate(view);
}

bool compact_buffers() {
  settle_views();
  bool was_due = false;
  while (Buffer* buffer = underused_buffers().take_due()) {
    was_due = true;
    if (!buffer->is_underused() || buffer->storage.barred != nullptr) continue;
    SmallVector<Value> views;
    for (Node& view : buffer->views)
      if (view.runs == 0) views.push_back(share(view));
    try {
      for (const Value& view : views) relocate(view);
    } catch (const Error&) {
      break; // The views are still good where they are.
    }
  }
  return was_due;
}

} // namespace afx::graph
