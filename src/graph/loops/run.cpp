#include "graph/loops/run.hpp"

#include "graph/aliases.hpp"
#include "graph/evaluate.hpp"
#include "graph/execution.hpp"
#include "graph/loops/arguments.hpp"
#include "graph/loops/rotation.hpp"
#include "jit/loop_plan.hpp"
#include "runtime/describe.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/execute.hpp"
#include "runtime/run/repeat.hpp"

#include <algorithm>

namespace afx::graph {
namespace {

RolledLoop& rolled_of(Node& loop) { return *loop.as<Loop>()->rolled; }

std::span<Value> state_of(Node& loop) {
  return {loop.inputs.data(), rolled_of(loop).body.slots.size()};
}

Request request_for(std::span<const Value> state, const IterationLog& log) {
  Request request{.repeats = log.has_moving_offsets() ? jit::Repeats::with_moving_offsets
                                                      : jit::Repeats::in_place};
  for (const Value& value : state)
    if (value->is_pending()) request.roots.push_back(value.get());
  return request;
}

/// The first iteration as the planner sees it, with the oldest state free to be overwritten.
Capture capture_of(const Iteration& iteration, Node& loop, bool tells_alignment) {
  const std::span<Value> state = state_of(loop);
  SmallVector<Node*> before;
  for (Value& value : state) before.push_back(std::exchange(value, {}).get());
  Capture capture(
      request_for({iteration.state.data(), iteration.state.size()}, rolled_of(loop).log),
      tells_alignment);
  std::ranges::transform(before, state.begin(), [](Node* node) { return share(*node); });
  return capture;
}

/// Makes other threads wait for a loop, while it runs without the Lock.
class LoopClaim {
public:
  explicit LoopClaim(Node& loop) : loop_(loop) {
    for (const Value& input : loop.inputs) buffers_.push_back(input->stored().buffer);
    loop.is_being_stored = true;
  }
  ~LoopClaim() { loop_.is_being_stored = false; }
  LoopClaim(const LoopClaim&) = delete;
  LoopClaim& operator=(const LoopClaim&) = delete;

private:
  const runtime::LongRun run_;
  Node& loop_;
  SmallVector<std::shared_ptr<Buffer>> buffers_; ///< Nothing overwrites a buffer that is shared.
};

runtime::Pace pace_of(const runtime::Plan& plan, const IterationLog& log,
                      const Rotation& rotation) {
  return pace_for(plan, log.size(), rotation.state(), log.is_steady());
}

/// The iterations after a captured one, for as long as they can share its plan.
class Followers final : public runtime::Iterations {
public:
  Followers(const RolledLoop& loop, const Iteration& first, const Capture& capture,
            const jit::BoundPlan& bound, Rotation& rotation)
      : log_(loop.log), rotation_(rotation), arguments_(loop, first, capture),
        plan_(bound, capture.trace, arguments_.varying_sizes()) {}

  const jit::LoopPlan& plan() const { return plan_; }

  void turn(runtime::Addresses& addresses) override { rotation_.turn(addresses); }
  bool try_bind(int iteration) override {
    return iteration < log_.size() && (log_.changes(iteration).empty() ||
                                       (arguments_.try_apply(log_.changes(iteration)) &&
                                        plan_.try_bind(arguments_.sizes(), arguments_.numbers())));
  }
  std::span<const Number> numbers() const override { return arguments_.numbers(); }

private:
  const IterationLog& log_;
  Rotation& rotation_;
  LoopArguments arguments_;
  jit::LoopPlan plan_;
};

/// Leaves an iteration to an ordinary evaluation, which can give way and can work in chunks.
void peel(Node& loop, Iteration& iteration) {
  std::ranges::move(iteration.state, loop.inputs.begin());
  rolled_of(loop).log.drop(1);
  rolled_of(loop).is_peeled = true;
}

/// Runs some of the first iterations, or else compiles for them or peels one off.
void advance(Node& loop) {
  const DefaultFloatMode mode;
  RolledLoop& rolled = rolled_of(loop);
  runtime::Context& context = runtime::context(loop.device);
  jit::Planner& planner = jit::Planner::of(context);
  Iteration first(loop);
  Capture capture = capture_of(first, loop, planner.needs_alignment());
  const std::shared_ptr<jit::BoundPlan> bound = planner.plan_for(capture.trace);
  const runtime::Plan& plan = bound->plan;
  if (!can_repeat(plan) || !fits_whole(plan, context.memory, capture.places) ||
      (context.memory.is_library_busy && !plan.loop))
    return peel(loop, first);
  Rotation rotation(state_of(loop), {first.state.data(), first.state.size()}, capture, plan);
  if (!rotation.is_sound()) return peel(loop, first);
  const runtime::Pace pace = pace_of(plan, rolled.log, rotation);
  if (!planner.prepare(*bound, capture.trace, loop.device, kernel_for(plan, pace))) return;

  Followers followers(rolled, first, capture, *bound, rotation);
  try {
    const jit::LoopPlan& own = followers.plan();
    runtime::Placement placement(own.plan(), own.room(), context, capture.places);
    rotation.mark_written();
    const LoopClaim claim(loop);
    rolled.log.drop(repeat(own.plan(), pace, rolled.log.size(), rotation.state(), context,
                           placement.addresses, followers));
  } catch (const OutOfMemory&) {
    return peel(loop, first);
  }
  for (int slot = 0; Value & value : state_of(loop))
    value = make_stored(value->type, value->device, rotation.buffer_of(slot++),
                        Layout::row_major(value->shape));
}

bool is_shared(const Value& x) {
  return x->references > 1 || x->stored().buffer->view_count > 1 || !fills_own_buffer(*x);
}

/// The loop overwrites its state, so it must have all of it to itself. It asks for one copy at a
/// time, since two might be found equal, and so share a buffer again.
void take_over(Value& shared, Node& loop) {
  // A single iteration can write to a large array without a copy, if the other views lie elsewhere.
  const LoopBody& body = rolled_of(loop).body;
  const auto* write = std::get_if<prim::Update>(
      &body.operations[body.slots[&shared - loop.inputs.data()].operation].primitive);
  if (write != nullptr && shared->bytes() > 256 * kibibyte && shared->references == 1 &&
      fills_own_buffer(*shared)) {
    Iteration first(loop);
    peel(loop, first);
  } else {
    shared = dense_copy(shared);
  }
}

} // namespace

void run_iterations(Node& loop) {
  RolledLoop& rolled = rolled_of(loop);
  for (Setbacks setbacks;;) {
    await(loop);
    settle_views();
    if (const Request request = request_for(state_of(loop), rolled.log);
        rolled.is_peeled && !request.roots.empty()) {
      const Inputs held = loop.inputs;
      Execution(request, setbacks).advance();
      continue;
    }
    rolled.is_peeled = false;
    if (std::ranges::any_of(loop.inputs, [](const Value& x) { return x->is_pending(); })) {
      const Inputs held = loop.inputs;
      compute({held.data(), held.size()});
    } else if (rolled.log.size() == 0) {
      rolled.status_blocks.clear();
      return;
    } else if (const auto shared = std::ranges::find_if(state_of(loop), is_shared);
               shared != state_of(loop).end()) {
      take_over(*shared, loop);
    } else {
      advance(loop);
    }
  }
}

void finish_loop(Node& loop) {
  rolled_of(loop).is_closed = true;
  run_iterations(loop);
  for (std::size_t slot = 0; slot < loop.results.size(); ++slot)
    if (Node* result = loop.results[slot]) share(*result)->store(loop.inputs[slot]->stored());
}

std::string explain_loop(Node& loop) {
  const RolledLoop& rolled = rolled_of(loop);
  if (rolled.log.size() == 0) return {};
  // Arrays without memory stand for the inputs, which may be pending.
  runtime::Context& context = runtime::context(loop.device);
  Inputs inputs;
  for (const Value& input : loop.inputs)
    inputs.push_back(!input->is_pending() && inputs.size() >= rolled.body.slots.size()
                         ? input
                         : make_stored(input->type, input->device,
                                       make_buffer(context.memory, input->bytes()),
                                       Layout::row_major(input->shape)));
  const Value twin(new Node(loop.type, loop.shape, loop.device));
  twin->define(Form(loop.form), std::move(inputs));
  jit::Planner& planner = jit::Planner::of(context);
  const Iteration iteration(*twin);
  Capture capture = capture_of(iteration, *twin, planner.needs_alignment());
  const std::shared_ptr<jit::BoundPlan> bound = planner.plan_for(capture.trace);
  const Rotation rotation(state_of(*twin), {iteration.state.data(), iteration.state.size()},
                          capture, bound->plan);
  return describe_loop(bound->plan, loop.device, rolled.log.size(),
                       pace_of(bound->plan, rolled.log, rotation));
}

} // namespace afx::graph
