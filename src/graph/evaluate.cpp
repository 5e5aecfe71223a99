#include "graph/evaluate.hpp"

#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/traversal.hpp"
#include "jit/planner.hpp"
#include "runtime/executor.hpp"
#include "runtime/lock.hpp"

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

void run_all(std::span<const Value> values, bool flush) {
  for (auto requests = requests_for(values); !requests.empty(); requests = requests_for(values)) {
    requests[0].flush = flush;
    try_run(requests[0]);
  }
}

void commit(const Capture& capture, const runtime::Plan& plan, runtime::Blocks& blocks) {
  for (Node* node : capture.inlined) node->was_inlined = true;
  for (Node* node : capture.sliced) ++node->slicings;
  // Storing a node frees its inputs, so every result first secures its node and its buffer.
  SmallVector<std::pair<Value, std::shared_ptr<Buffer>>, 4> results;
  for (const auto& [entry, buffer] : plan.results)
    results.emplace_back(share(*capture.nodes[entry]),
                         buffer < plan.given ? capture.nodes[buffer]->stored().buffer
                                             : make_buffer(std::move(blocks[buffer - plan.given])));
  for (auto& [node, buffer] : results)
    node->store({std::move(buffer), Layout::row_major(node->shape).strides});
}

} // namespace

bool try_run(const Request& request) {
  const Device device = request.roots[0]->device;
  runtime::Context& context = runtime::context(device);
  jit::Planner& planner = jit::Planner::of(context);
  Capture capture(request);
  const std::span<const Number> numbers(capture.numbers.data(), capture.numbers.size());
  const auto plan = planner.plan_for(capture.trace, numbers);
  if (!planner.prepare(*plan, capture.trace, device)) return false;
  runtime::Blocks blocks = execute(*plan, context, capture.addresses, numbers);
  commit(capture, *plan, blocks);
  return true;
}

void evaluate(std::span<const Value> values, bool flush) {
  const Lock lock;
  run_all(values, flush);
  compact_buffers();
}

void relocate(const Value& x) {
  const Value fresh = copy(x);
  fresh->checks = nullptr;
  run_all({&fresh, 1}, false);
  x->store(fresh->stored());
}

void compact_buffers() {
  constexpr int most_views = 1024;
  while (!underused_buffers().empty()) {
    Buffer& buffer = underused_buffers().front();
    buffer.hook.unlink();
    if (!buffer.is_underused() || buffer.view_count > most_views) continue;
    SmallVector<Value> views;
    for (Node& view : buffer.views) views.push_back(share(view));
    try {
      for (const Value& view : views) relocate(view);
    } catch (const OutOfMemory&) {
      return; // The views are still good where they are.
    }
  }
}

} // namespace afx::graph

namespace afx {

void detail::evaluate(std::span<const Value> values) { graph::evaluate(values); }

std::string detail::explanation(std::span<const Value> values) {
  const runtime::Lock lock;
  std::string text;
  for (const graph::Request& request : graph::requests_for(values)) {
    const Device device = request.roots[0]->device;
    const graph::Capture capture(request);
    jit::Planner& planner = jit::Planner::of(runtime::context(device));
    text += describe(
        *planner.plan_for(capture.trace, {capture.numbers.data(), capture.numbers.size()}), device);
  }
  return text.empty() ? "nothing to compute\n" : text;
}

} // namespace afx
