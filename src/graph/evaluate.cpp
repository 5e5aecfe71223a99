#include "graph/evaluate.hpp"

#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/retention.hpp"
#include "graph/traversal.hpp"
#include "jit/planner.hpp"
#include "runtime/communicator.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/execute.hpp"
#include "runtime/tiles/chunked.hpp"
#include "support/float_mode.hpp"

#include <afx/ops/run.hpp>

#include <algorithm>

namespace afx::graph {
namespace {

using runtime::Lock;

/// The node to compute so that `node` is stored. A view costs nothing once its source is stored, so
/// the source is computed, unless the view is a small part of something not worth storing, such
/// as a product that nothing else needs.
Node* work_for(Node& node) {
  settle(node);
  if (!node.is<View>()) return node.is_pending() ? &node : nullptr;
  Node& source = *node.inputs[0];
  const bool is_recomputable = source.is<Elementwise>() || source.is<Iota>() || source.is<Gather>();
  if (source.is<Product>() && source.references == 1 && source.reassociate &&
      2 * node.size() <= source.size())
    return &node;
  const int64_t share = node.as<View>()->flat ? 2 : 1; // A reshape may have to store it anyway.
  return is_recomputable && share * node.size() < source.size() ? &node : &source;
}

/// The pending work behind some values and their checks, a request for each device.
SmallVector<Request, 1> requests_for(std::span<const Value> values) {
  SmallVector<Request, 1> requests;
  const auto add = [&](const Value& value) {
    Node* root = value.get() == nullptr ? nullptr : work_for(*value);
    if (root == nullptr) return;
    const auto same_device =
        std::find_if(requests.begin(), requests.end(),
                     [&](const Request& other) { return other.roots[0]->device == root->device; });
    (same_device != requests.end() ? *same_device : requests.emplace_back()).roots.push_back(root);
  };
  for (const Value& value : values) {
    add(value);
    if (value->checks != nullptr)
      for (const auto& check : *value->checks) add(check->status);
  }
  return requests;
}

void run_all(std::span<const Value> values, Manner manner) {
  for (auto requests = requests_for(values); !requests.empty(); requests = requests_for(values)) {
    requests[0].flush = manner == Manner::flush;
    requests[0].offloads = manner == Manner::offload;
    try_run(requests[0]);
  }
}

class Evaluation {
public:
  explicit Evaluation(const Request& request)
      : request_(request), context_(runtime::context(request.roots[0]->device)),
        planner_(jit::Planner::of(context_)), capture_(request),
        numbers_(capture_.numbers.data(), capture_.numbers.size()) {}

  std::shared_ptr<runtime::Plan> plan() {
    auto whole = planner_.plan_for(capture_.trace, numbers_, order_);
    const bool fits = !offloads() && fits_whole(*whole, context_.memory, capture_.places);
    return fits ? whole : stepwise_plan();
  }

  bool try_run(runtime::Plan& plan) {
    if (!planner_.prepare(plan, capture_.trace, context_.device)) return false;
    try {
      run(plan);
      return true;
    } catch (const runtime::GaveWay&) {
      order_ = order_ == Order::checked_quickly ? Order::checked_thoroughly : Order::as_written;
      return try_run(*this->plan());
    } catch (const OutOfMemory&) { // A solver's workspace, or another process, took the room.
      if (plan.is_stepwise || !context_.memory.is_limited()) throw;
    }
    return try_run(*stepwise_plan());
  }

private:
  using Order = runtime::Caution::Order;

  bool offloads() const { return request_.offloads && context_.memory.is_limited(); }

  std::shared_ptr<runtime::Plan> stepwise_plan() {
    return planner_.plan_for(capture_.trace, numbers_, order_, chunk_bytes(context_.memory));
  }

  void run(runtime::Plan& plan) {
    runtime::Places places = capture_.places;
    places.resize(plan.given + plan.buffer_bytes.size());
    // Storing a node frees its inputs, so every result first secures its node and its buffer.
    SmallVector<std::pair<Value, std::shared_ptr<Buffer>>, 4> results;
    for (const auto& [entry, buffer] : plan.results) {
      Node& node = *capture_.nodes[entry];
      if (buffer < plan.given) {
        results.emplace_back(share(node), capture_.nodes[buffer]->stored().buffer);
        continue;
      }
      results.emplace_back(share(node),
                           make_buffer(context_.memory, plan.buffer_bytes[buffer - plan.given]));
      places[buffer].storage = &results.back().second->storage;
      places[buffer].storage->is_offloaded =
          offloads() && std::count(request_.roots.begin(), request_.roots.end(), &node) > 0;
    }

    runtime::run_collectively([&] {
      if (plan.is_stepwise) execute_stepwise(plan, context_, places, numbers_);
      else execute_whole(plan, context_, places, numbers_);
    });

    for (Node* node : capture_.inlined) node->was_inlined = true;
    for (Node* node : capture_.sliced) ++node->slicings;
    for (auto& [node, buffer] : results)
      node->store({std::move(buffer), Layout::row_major(node->shape).strides});
  }

  const DefaultFloatMode mode_; ///< For the planner too, since plans are cached.
  const Request& request_;
  runtime::Context& context_;
  jit::Planner& planner_;
  Capture capture_;
  std::span<const Number> numbers_;
  Order order_ = Order::checked_quickly;
};

} // namespace

bool try_run(const Request& request) {
  Evaluation evaluation(request);
  return evaluation.try_run(*evaluation.plan());
}

void evaluate(std::span<const Value> values, Manner manner) {
  const Lock lock;
  run_all(values, manner);
  compact_buffers();
}

std::vector<Value> own_parts(std::span<const Value> values) {
  std::vector<Value> parts(values.size());
  std::transform(values.begin(), values.end(), parts.begin(), own_part);
  return parts;
}

void relocate(const Value& x) {
  const Value fresh = copy(x);
  fresh->checks = nullptr;
  run_all({&fresh, 1}, Manner::plain);
  x->store(fresh->stored());
}

void compact_buffers() {
  while (Buffer* buffer = underused_buffers().take_due()) {
    if (!buffer->is_underused() || buffer->storage.barred != nullptr) continue;
    SmallVector<Value> views;
    for (Node& view : buffer->views) views.push_back(share(view));
    try {
      for (const Value& view : views) relocate(view);
    } catch (const Error&) {
      return; // The views are still good where they are.
    }
  }
}

} // namespace afx::graph

namespace afx {

void detail::evaluate(std::span<const Value> values) {
  const auto is_split = [](const Value& x) { return x->is_split; };
  if (std::none_of(values.begin(), values.end(), is_split)) graph::evaluate(values);
  else graph::evaluate(graph::own_parts(values));
}

std::string detail::explanation(std::span<const Value> values) {
  const runtime::Lock lock;
  const std::vector<Value> parts = graph::own_parts(values);
  std::string text;
  for (const graph::Request& request : graph::requests_for(parts))
    text += describe(*graph::Evaluation(request).plan(), request.roots[0]->device);
  return text.empty() ? "nothing to compute\n" : text;
}

} // namespace afx
