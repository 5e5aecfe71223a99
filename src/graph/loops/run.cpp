#include "graph/loops/run.hpp"

#include "graph/aliases.hpp"
#include "graph/evaluate.hpp"
#include "graph/execution.hpp"
#include "graph/loops/arguments.hpp"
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

/// The buffers of the state take turns. After an iteration, each new value is in the buffer of an
/// oldest one or in a spare, and the other buffers of the oldest values become the spares.
class Rotation {
public:
  /// Adds the spares to `places`, and any state that the plan does not read.
  Rotation(Node& loop, const Iteration& iteration, const Capture& capture,
           const runtime::Plan& plan, runtime::Places& places) {
    const LoopBody& body = rolled_of(loop).body;
    const auto entry_of = [&](const Value& value) {
      return static_cast<int>(std::ranges::find(capture.nodes, value.get()) -
                              capture.nodes.begin());
    };
    for (const Value& value : state_of(loop)) {
      const int entry = entry_of(value);
      if (entry == plan.given) places.push_back(value->place());
      holders_.push_back(
          {entry < plan.given ? entry : count_of(places) - 1, value->stored().buffer});
    }

    std::vector<bool> is_taken(2 * body.slots.size());
    for (int slot = 0; slot < count_of(body.slots); ++slot) {
      int source = slot - 1;
      if (const Value& value = iteration.state[slot]; value->is_pending()) {
        const int buffer =
            std::ranges::find(plan.results, entry_of(value), &runtime::Plan::Result::entry)->buffer;
        source = static_cast<int>(std::ranges::find(holders_, buffer, &Holder::place) -
                                  holders_.begin());
        if (source == count_of(holders_)) {
          holders_.push_back(
              {buffer, make_buffer(runtime::context(loop.device).memory, value->bytes())});
          places[buffer].storage = &holders_.back().buffer->storage;
        }
      }
      is_sound_ = is_sound_ && !is_taken[source];
      is_taken[source] = true;
      sources_.push_back(source);
    }
    for (std::size_t spare = body.slots.size(); spare < holders_.size() && is_sound_; ++spare) {
      int source = 0;
      while (is_taken[source] ||
             holders_[source].buffer->storage.bytes != holders_[spare].buffer->storage.bytes)
        ++source;
      is_taken[source] = true;
      sources_.push_back(source);
    }
    for (int i = 0; i < count_of(holders_); ++i) contents_.push_back(i);
  }

  /// False if the plan has found two values of the state to be equal, and stores them as one.
  bool is_sound() const { return is_sound_; }

  std::vector<int> places() const {
    std::vector<int> all(holders_.size());
    std::ranges::transform(holders_, all.begin(), &Holder::place);
    return all;
  }

  void mark_written() const {
    for (const Holder& holder : holders_) holder.buffer->storage.drop_other_copy();
  }

  void turn(runtime::Addresses& addresses) {
    const SmallVector<int> before = contents_;
    for (std::size_t i = 0; i < holders_.size(); ++i) {
      contents_[i] = before[sources_[i]];
      addresses[holders_[i].place] = holders_[contents_[i]].buffer->storage.device.data();
    }
  }

  const std::shared_ptr<Buffer>& buffer_of(int slot) const {
    return holders_[contents_[slot]].buffer;
  }

private:
  struct Holder {
    int place;                      ///< Among the plan's buffers.
    std::shared_ptr<Buffer> buffer; ///< At the start.
  };

  SmallVector<Holder> holders_; ///< The slots, then the spares.
  SmallVector<int> sources_;    ///< For each holder, the one whose buffer it gets at a turn.
  SmallVector<int> contents_;   ///< For each holder, the one that its buffer started in.
  bool is_sound_ = true;
};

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

/// One attempt to run the first iterations of a loop, for as long as they can share a plan.
class Stretch {
public:
  explicit Stretch(Node& loop)
      : loop_(loop), rolled_(rolled_of(loop)), context_(runtime::context(loop.device)),
        planner_(jit::Planner::of(context_)), iteration_(loop),
        capture_(capture_of(iteration_, loop, planner_.needs_alignment())) {}

  void advance() && {
    const std::shared_ptr<jit::BoundPlan> bound = planner_.plan_for(capture_.trace);
    const runtime::Plan& plan = bound->plan;
    if (!can_repeat(plan) || !fits_whole(plan, context_.memory, capture_.places) ||
        (context_.memory.is_library_busy && !plan.loop))
      return peel();
    const bool is_one_launch = runtime::pays_as_one_launch(plan, rolled_.log.size());
    if (!planner_.prepare(*bound, capture_.trace, loop_.device, is_one_launch)) return;

    LoopArguments arguments(rolled_, iteration_, capture_);
    jit::LoopPlan moving(*bound, capture_.trace, arguments.varying_sizes());
    runtime::Places& places = capture_.places;
    places.resize(plan.given + plan.buffer_bytes.size());
    Rotation rotation(loop_, iteration_, capture_, plan, places);
    if (!rotation.is_sound()) return peel();
    std::optional<runtime::Repetition> repetition;
    try {
      repetition.emplace(moving.plan(), moving.room(), context_, places, rotation.places(),
                         is_one_launch ? rolled_.log.size() : 0);
    } catch (const OutOfMemory&) {
      return peel();
    }
    rotation.mark_written();

    const LoopClaim claim(loop_);
    int done = 0;
    repetition->run(
        [&](runtime::Addresses& addresses) {
          if (done > 0) rotation.turn(addresses);
          const bool holds = done == 0 || (done < rolled_.log.size() &&
                                           arguments.try_apply(rolled_.log.changes(done)) &&
                                           moving.try_bind(arguments.sizes(), arguments.numbers()));
          done += holds ? 1 : 0;
          return holds;
        },
        arguments.numbers());
    rolled_.log.drop(done);
    for (int slot = 0; Value & value : state_of(loop_))
      value = make_stored(value->type, value->device, rotation.buffer_of(slot++),
                          Layout::row_major(value->shape));
  }

private:
  /// Leaves the iteration to an ordinary evaluation, which can give way and can work in chunks.
  void peel() {
    std::ranges::move(iteration_.state, loop_.inputs.begin());
    rolled_.log.drop(1);
    rolled_.is_peeled = true;
  }

  const DefaultFloatMode mode_;
  Node& loop_;
  RolledLoop& rolled_;
  runtime::Context& context_;
  jit::Planner& planner_;
  Iteration iteration_;
  Capture capture_;
};

/// The loop overwrites its state, so it must have all of it to itself. Returns whether it has, and
/// otherwise asks for one copy: two at once might be found equal, and so share a buffer again.
bool own_state(Node& loop) {
  const std::span<Value> state = state_of(loop);
  const auto shared = std::ranges::find_if_not(state, [](const Value& x) {
    return x->references == 1 && x->stored().buffer->view_count == 1 && fills_own_buffer(*x);
  });
  if (shared == state.end()) return true;
  *shared = dense_copy(*shared);
  return false;
}

} // namespace

void run_iterations(Node& loop) {
  RolledLoop& rolled = rolled_of(loop);
  for (Setbacks setbacks;;) {
    await(loop);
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
    } else if (own_state(loop)) {
      Stretch(loop).advance();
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
  const Capture capture = capture_of(iteration, *twin, planner.needs_alignment());
  return runtime::describe_loop(planner.plan_for(capture.trace)->plan, loop.device,
                                rolled.log.size());
}

} // namespace afx::graph
