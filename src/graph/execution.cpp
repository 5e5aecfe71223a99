#include "graph/execution.hpp"

#include "graph/checks.hpp"
#include "graph/composite.hpp"
#include "graph/loops/run.hpp"
#include "runtime/communicator.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/execute.hpp"
#include "runtime/tiles/chunked.hpp"

namespace afx::graph {
namespace {

bool uses_library(const runtime::Plan& plan) {
  return std::ranges::any_of(plan.steps, [](const runtime::Step& step) {
    return step.is_opaque() || std::holds_alternative<runtime::GemmStep>(step.work);
  });
}

/// Tells other threads, while it lives, what a plan that lets go of the Lock is using.
class Claim {
public:
  Claim(const runtime::Plan& plan, runtime::Context& context, const SmallVector<Node*>& nodes)
      : plan_(plan), context_(context) {
    for (Node* node : nodes) nodes_.push_back(share(*node));
    context.memory.fit_workspace(); // It cannot be taken away later.
    set(true);
  }
  ~Claim() { set(false); }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

private:
  void set(bool is_claimed) {
    for (const Value& node : nodes_) node->runs += is_claimed ? 1 : -1;
    for (const runtime::Plan::Result& result : plan_.results)
      nodes_[result.entry]->is_being_stored = is_claimed;
    if (!context_.backend->profile().is_synchronous) context_.memory.is_library_busy = is_claimed;
  }

  const runtime::LongRun run_;
  const runtime::Plan& plan_;
  runtime::Context& context_;
  SmallVector<Value> nodes_;
};

} // namespace

Execution::Execution(const Request& request, Setbacks& setbacks)
    : request_(request), setbacks_(setbacks), context_(runtime::context(request.roots[0]->device)),
      planner_(jit::Planner::of(context_)), capture_(request, planner_.needs_alignment()) {}

std::shared_ptr<jit::BoundPlan> Execution::plan() {
  if (!setbacks_.must_step && !offloads()) {
    auto whole = planner_.plan_for(capture_.trace, setbacks_.order);
    if (is_blocked(whole->plan) || fits_whole(whole->plan, context_.memory, capture_.places))
      return whole;
  }
  return planner_.plan_for(capture_.trace, setbacks_.order, chunk_bytes(context_.memory));
}

bool Execution::is_blocked(const runtime::Plan& plan) const {
  return plan.blocked_write != prim::none &&
         request_.roots != Roots{capture_.nodes[plan.blocked_write]};
}

bool Execution::is_for_root(const Node& node) const {
  return std::ranges::any_of(request_.roots, [&](const Node* root) {
    return root == &node || (root->is<prim::View>() && root->inputs[0].get() == &node);
  });
}

void Execution::advance() try {
  if (capture_.is_ready()) return try_run(*plan());
  for (Value& composite : capture_.composites)
    (composite->is<Loop>() ? finish_loop : lower_composite)(*std::exchange(composite, {}));
  if (capture_.awaited.get() != nullptr) await(*capture_.awaited);
} catch (const runtime::StarvedLibrary&) { // Lowering and loading kernels allocate too.
  if (!try_trimming()) throw;
}

void Execution::try_run(jit::BoundPlan& bound) {
  const runtime::Plan& plan = bound.plan;
  if (is_blocked(plan)) {
    const Value write = share(*capture_.nodes[plan.blocked_write]);
    const Request alone{{write.get()}};
    Setbacks own;
    while (write->is_pending()) Execution(alone, own).advance();
    return;
  }
  if (context_.memory.is_library_busy &&
      (uses_library(plan) || detail::options().tuning == Tuning::measure)) {
    runtime::LongRun::wait_for_another();
    return;
  }
  if (!planner_.prepare(bound, capture_.trace, context_.device)) return;
  try {
    run(bound);
    setbacks_ = {};
  } catch (const runtime::GaveWay&) {
    using enum runtime::Caution::Order;
    setbacks_.order = setbacks_.order == checked_quickly ? checked_thoroughly : as_written;
  } catch (const runtime::StarvedLibrary&) {
    if (!try_trimming() && !try_waiting_or_stepping(plan)) throw;
  } catch (const OutOfMemory&) {
    if (!try_waiting_or_stepping(plan)) throw;
  }
}

/// Releases afx's idle memory, which a library cannot reach. False if that has been tried already.
bool Execution::try_trimming() {
  if (std::exchange(setbacks_.has_trimmed, true)) return false;
  context_.memory.trim();
  context_.finish(); // A GPU's driver lets go only then.
  return true;
}

/// A plan that seemed to fit did not: a solver's workspace, another thread or another process took
/// the room. Says whether another attempt may succeed.
bool Execution::try_waiting_or_stepping(const runtime::Plan& plan) {
  if (runtime::LongRun::wait_for_another()) return true;
  if (plan.is_stepwise || !context_.memory.is_limited()) return false;
  setbacks_.must_step = true;
  return true;
}

void Execution::run(jit::BoundPlan& bound) {
  const runtime::Plan& plan = bound.plan;
  runtime::Places& places = capture_.places;
  places.resize(plan.given + plan.buffer_bytes.size());
  // Storing a node frees its inputs, so every result first secures its node and its buffer.

  SmallVector<std::pair<Value, std::shared_ptr<Buffer>>, 4> results;
  for (const auto& [entry, position, ready_after] : plan.results) {
    Node& node = *capture_.nodes[entry];
    if (position < plan.given) {
      results.emplace_back(share(node), capture_.nodes[position]->stored().buffer);
      continue;
    }
    if (places[position].storage != nullptr) { // Equal results share a buffer.
      const auto is_there = [&](const auto& result) {
        return &result.second->storage == places[position].storage;
      };
      results.emplace_back(share(node),
                           std::shared_ptr(std::ranges::find_if(results, is_there)->second));
      continue;
    }
    const auto& buffer =
        results
            .emplace_back(share(node),
                          make_buffer(context_.memory, plan.buffer_bytes[position - plan.given]))
            .second;
    places[position].storage = &buffer->storage;
    buffer->storage.is_offloaded = offloads() && is_for_root(node);
  }

  // Consumers come first, so that a view that has its own buffer is not settled in that of its
  // source.
  const auto store_results = [&](int steps_started) {
    for (int i = count_of(results) - 1; i >= 0; --i) {
      auto& [node, buffer] = results[i];
      if (buffer == nullptr || plan.results[i].ready_after > steps_started) continue;
      node->is_being_stored = false;
      node->store({std::move(buffer), Layout::row_major(node->shape).strides});
    }
  };
  // Another thread need not wait for the whole plan, to read what an early step has made.
  const auto publish = [&](int steps_started) {
    store_results(steps_started);
    runtime::LongRun::report_progress();
  };

  SmallVector<Value, 4> checkers;
  for (Node* node : capture_.nodes)
    if (node->marks.is_unchecked) checkers.push_back(share(*node));

  std::optional<Claim> claim;
  const runtime::DeviceProfile& device = context_.backend->profile();
  if (std::ranges::any_of(plan.steps,
                          [&](const runtime::Step& step) { return is_slow(step, device); }))
    claim.emplace(plan, context_, capture_.nodes);
  runtime::run_collectively([&] {
    if (plan.is_stepwise) execute_stepwise(plan, context_, places, capture_.trace.numbers());
    else
      execute_whole(plan, bound.graphs, context_, places, capture_.trace.numbers(),
                    claim ? runtime::Progress(std::cref(publish)) : nullptr);
  });

  for (const Value& checker : checkers) mark_checked(*checker);
  for (const auto& [entry, elements] : plan.unstored) {
    Node& node = *capture_.nodes[entry];
    node.recomputed = std::min(node.recomputed + elements, 2 * node.size());
    if (node.is<prim::Product>() && elements > 0) node.marks.is_tiled = true;
  }
  store_results(count_of(plan.steps));
}

} // namespace afx::graph
