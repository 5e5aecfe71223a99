#include "graph/node.hpp"

#include "graph/checks.hpp"
#include "graph/loops/journal.hpp"
#include "graph/observe.hpp"
#include "graph/retention.hpp"
#include "graph/split.hpp"
#include "runtime/lock.hpp"

#include <afx/core/options.hpp>

#include <algorithm>

namespace afx {

using runtime::Lock;

namespace {

struct UnsettledViews : graph::List<detail::Node, &detail::Node::hook> {};

/// Drops a reference unless it is the last. That must go under the Lock, since a buffer's list of
/// views can hand out new ones.
bool is_last_reference(detail::Node& node) {
  for (int count = node.references.load(); count > 1;)
    if (node.references.compare_exchange_weak(count, count - 1)) return false;
  return true;
}

/// Under the Lock. The last reference needs no atomic change, since nothing can then copy it.
bool dies_with_release(detail::Node& node) {
  return node.references.load(std::memory_order_acquire) == 1 || --node.references == 0;
}

/// The memory that a view would take in a buffer of its own, but no more than it has now.
int64_t bytes_if_moved(const detail::Node& view, const graph::Buffer& buffer) {
  constexpr int64_t smallest_block = 256;
  return std::min(std::max(view.bytes(), smallest_block), buffer.storage.bytes);
}

} // namespace

void detail::retain(Node* node) noexcept {
  node->references.fetch_add(1, std::memory_order_relaxed);
}

[[gnu::noinline]] void detail::release(Node* node) noexcept {
  if (!is_last_reference(*node)) return;
  const Lock lock;
  if (!dies_with_release(*node)) return;
  // Inputs join a list rather than die inside their consumer, so a long chain needs no stack.
  for (node->next_dead = nullptr; node != nullptr;) {
    Node* next = node->next_dead;
    if (node->marks.is_unchecked) graph::leave_orphan(*node);
    node->leave_inputs();
    for (Value& input : node->inputs)
      if (Node* const below = input.detach(); below != nullptr && dies_with_release(*below))
        below->next_dead = std::exchange(next, below);
    delete std::exchange(node, next);
  }
}

detail::Node::~Node() {
  if (!is_pending()) leave_buffer();
  if (weight != 0) graph::watch_list().remove(*this);
}

void detail::Node::leave_inputs() {
  reader_hook.unlink();
  if (const auto* result = as<prim::Result>();
      result != nullptr && inputs[0]->results[result->position] == this)
    inputs[0]->results[result->position] = nullptr;
  if (weight == 0 && is_pending()) hook.unlink();
}

void detail::Node::leave_buffer() {
  if (is_pending() || stored().buffer == nullptr) return;
  hook.unlink();
  graph::Buffer& buffer = *stored().buffer;
  --buffer.view_count;
  buffer.viewed_bytes -= bytes_if_moved(*this, buffer);
  if (buffer.view_count > 0 && buffer.is_underused() && !buffer.hook.is_linked())
    graph::underused_buffers().add(buffer);
}

void detail::Node::store(graph::Stored memory) {
  if (marks.is_unchecked) graph::mark_checked(*this);
  leave_buffer();
  leave_inputs();
  if (weight != 0) graph::watch_list().remove(*this);
  journal_hook.unlink();
  depth = 0;
  retained = 0;
  if (graph::Buffer* buffer = memory.buffer.get()) {
    buffer->views.push_back(*this);
    ++buffer->view_count;
    buffer->viewed_bytes += bytes_if_moved(*this, *buffer);
    retained = buffer->storage.bytes;
  }
  form = std::move(memory);
  inputs.clear();
  for (Node& reader : readers)
    if (reader.is<prim::View>()) graph::settle_later(reader);
}

void detail::Node::define(graph::Form&& recipe, graph::Inputs&& operands) {
  leave_buffer();
  leave_inputs();
  form = std::move(recipe);
  inputs = std::move(operands);
  graph::estimate_backlog(*this);
  join_inputs();
}

void detail::Node::define_as_result(Node& tuple, int position) {
  leave_inputs();
  as<prim::Primitive>()->emplace<prim::Result>(prim::Result{position});
  inputs.clear();
  inputs.push_back(graph::share(tuple));
  depth = tuple.depth + 1;
  retained = tuple.retained;
  join_inputs();
}

void detail::Node::join_inputs() {
  if (const auto* result = as<prim::Result>()) inputs[0]->results[result->position] = this;
  else if (is<prim::View>() || is<prim::Gather>() || is<prim::Reduce>())
    inputs[0]->readers.push_back(*this);
}

runtime::Place detail::Node::place() {
  if (const char* reason = stored().buffer->storage.barred) throw ValueError(reason);
  return {&stored().buffer->storage, stored().offset * size_of(type)};
}

namespace graph {

Buffer::Buffer(runtime::Memory& memory, int64_t bytes) : storage(memory, bytes) {
  Journal::own().note_new_buffer();
}

Buffer::Buffer(runtime::Block foreign) : storage(std::move(foreign)) {
  Journal::own().note_new_buffer();
}

Buffer::~Buffer() {
  if (hook.is_linked()) underused_buffers().remove(*this);
  if (at_end) at_end(storage);
}

std::shared_ptr<Buffer> make_buffer(runtime::Memory& memory, int64_t bytes) {
  return std::allocate_shared<Buffer>(runtime::Recycler<Buffer>(), memory, bytes);
}

detail::Mode current_mode() {
  const Options& options = detail::options();
  return {options.fusion, options.fusion && options.reassociate};
}

void estimate_backlog(Node& node) {
  constexpr int64_t plenty = int64_t{1} << 60;
  node.depth = 1;
  node.retained = 0;
  // Neighbouring slices of one array, as in a stencil, count once.
  const Node* last = nullptr;
  for (const Value& input : node.inputs) {
    node.depth = std::max(node.depth, input->depth + 1);
    if (input->is_pending()) node.surveyed_at = std::max(node.surveyed_at, input->surveyed_at);
    if (input->is_like_product()) node.product_size = input->product_size;
    const Node* source = input->is<prim::View>() ? input->inputs[0].get() : input.get();
    if (std::exchange(last, source) != source)
      node.retained = std::min(node.retained + input->retained, plenty);
  }
}

Value make_stored(DType type, Device device, std::shared_ptr<Buffer> buffer, const Layout& layout,
                  Checks checks) {
  const Lock lock;
  Value node(new Node(type, layout.shape, device));
  node->checks = std::move(checks);
  if (node->size() == 0) node->store({nullptr, Layout::row_major(layout.shape).strides});
  else node->store({std::move(buffer), layout.strides, layout.offset});
  return node;
}

Value make_node(DType type, const Shape& shape, Device device, Form&& form, Inputs&& inputs) {
  const Lock lock;
  Value node(new Node(type, shape, device));
  node->is_split = std::holds_alternative<Split>(form) && node->size() > 0;
  node->form = std::move(form);
  node->inputs = std::move(inputs);
  return admit(std::move(node));
}

[[gnu::noinline]] Value admit(Value node) {
  for (const Value& input : node->inputs) {
    if (is_observed(input)) [[unlikely]]
      return admit_observed(std::move(node));
    if (input->is_split && node->size() > 0)
      return input->as<Split>()->partition->make(node->type, node->shape,
                                                 *node->as<prim::Primitive>(), node->inputs);
    if (input->checks != nullptr) node->checks = merged(node->checks, input->checks);
  }
  if (node->size() == 0) {
    node->store({nullptr, Layout::row_major(node->shape).strides});
    return node;
  }
  node->join_inputs();
  if (!node->is<prim::View>()) node->marks.reassociate = current_mode().reassociate;
  Journal& journal = Journal::own();
  journal.add(*node);
  const bool is_view = node->is<prim::View>();
  if (is_view && !node->inputs[0]->is_pending()) settle_later(*node);
  if (journal.is_postponing()) return node;
  estimate_backlog(*node);
  if (is_view || node->is<prim::Scatter>() || node->is<prim::Result>()) watch_list().add(*node);
  return node;
}

Value dense_copy(Value x) {
  Value copy(new Node(x->type, x->shape, x->device));
  copy->define(prim::Statement{{{Op::input, copy->type}, {Op::cast, copy->type}}}, {std::move(x)});
  return copy;
}

std::vector<Value> results_of(const Value& tuple, std::span<const ArrayType> types) {
  const Lock lock;
  tuple->results.resize(types.size());
  std::vector<Value> results;
  for (int i = 0; i < count_of(types); ++i)
    results.push_back(
        make_node(types[i].type, types[i].shape, tuple->device, prim::Result{i}, {tuple}));
  return results;
}

void settle(Node& node) {
  const auto* view = node.as<prim::View>();
  if (view == nullptr || node.inputs[0]->is_pending() || node.is_being_stored) return;
  Node& source = *node.inputs[0];
  const Layout layout = view->map.applied_to(source.layout(), node.shape);
  node.store({source.stored().buffer, layout.strides, layout.offset});
}

void settle_later(Node& node) {
  if (node.weight != 0) watch_list().remove(node);
  if (!node.hook.is_linked()) runtime::immortal<UnsettledViews>().push_back(node);
}

void settle_views() {
  const bool spares_journal = Journal::own().is_running_batch();
  auto& views = runtime::immortal<UnsettledViews>();
  UnsettledViews spared;
  while (!views.empty()) {
    Node& view = views.front();
    views.pop_front();
    if (spares_journal && view.journal_hook.is_linked()) spared.push_back(view);
    else settle(view);
  }
  views.swap(spared);
}

} // namespace graph
} // namespace afx
