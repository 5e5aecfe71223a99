#include "graph/capture.hpp"

#include "graph/aliases.hpp"
#include "graph/split.hpp"

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <bit>

namespace afx::graph {
namespace {

/// Numbers the first few buffers in the order they are met.
class BufferNumbers {
public:
  int number_of(const Buffer& buffer) {
    const auto number = static_cast<int>(std::ranges::find(met_, &buffer) - met_.begin());
    if (number == most) return prim::none;
    if (number == count_of(met_)) met_.push_back(&buffer);
    return number;
  }

private:
  static constexpr int most = 16;
  boost::container::static_vector<const Buffer*, most> met_;
};

/// A stored matrix and its transpose are two nodes. This is how the planner knows them for one.
int address_of(Node& node, const jit::Trace& trace) {
  constexpr int most_views = 64;
  if (node.shape.ndim() != 2 || node.stored().buffer->view_count > most_views) return node.entry;
  int first = node.entry;
  for (Node& view : node.stored().buffer->views)
    if (view.entry >= 0 && view.entry < first && view.stored().offset == node.stored().offset &&
        view.shape.ndim() == 2 && view.stored().strides != node.stored().strides)
      first = view.entry;
  return first == node.entry ? first : trace[first].memory.address;
}

/// Whether only the nodes of the traversal refer to the views of a buffer.
bool has_private_views(const Buffer& buffer, const Traversal& traversal) {
  constexpr int most_views = 8;
  return buffer.view_count <= most_views &&
         std::ranges::all_of(buffer.views, [&](const Node& view) {
           return view.entry >= 0 && !traversal.is_named(view);
         });
}

prim::Memory memory_of(Node& node, const Traversal& traversal, const Roots& updatable,
                       BufferNumbers& buffers) {
  const Buffer& buffer = *node.stored().buffer;
  const int number = buffers.number_of(buffer);
  const auto byte = static_cast<std::uint64_t>(node.place().byte);
  return {.buffer = number,
          .alignment = static_cast<std::uint8_t>(1 << std::countr_zero(byte | 16U)),
          .is_updatable = std::ranges::count(updatable, &node) > 0 && !traversal.is_named(node),
          .is_donatable = has_private_views(buffer, traversal) &&
                          (number != prim::none || buffer.view_count == 1) &&
                          fills_own_buffer(node)};
}

bool is_small_slice(Node& node) {
  return node.size() <= 4096 && node.bytes() < node.stored().buffer->storage.bytes;
}

bool is_result_of_composite(const Node& node) {
  return node.is<prim::Result>() && node.inputs[0]->is_opaque();
}

} // namespace

Capture::Capture(const Request& request, bool tells_alignment)
    : trace(request.flush, request.repeats) {
  const auto is_leaf = request.skips_composites ? is_result_of_composite : nullptr;
  std::optional<Traversal> traversal(std::in_place, request.roots, is_leaf);
  bool has_write = false;
  const auto inspect = [&] {
    for (Node* node : traversal->nodes()) {
      if (node->is_split) refuse_split("be read or written as a whole", node->shape);
      if (node->is_opaque()) composites.push_back(share(*node));
      if (node->is_being_stored) awaited = share(*node);
      has_write = has_write || node->is_write();
    }
    return is_ready();
  };
  if (!inspect()) return;

  Roots updatable;
  if (has_write) {
    Aliases aliases(*traversal);
    updatable = std::move(aliases.updatable);
    if (aliases.has_changed) {
      aliases.bystanders.insert(aliases.bystanders.begin(), request.roots.begin(),
                                request.roots.end());
      traversal.emplace(aliases.bystanders, is_leaf);
      if (!inspect()) return;
    }
  }

  nodes = traversal->nodes();
  SmallVector<bool> is_requested(nodes.size());
  for (const Node* root : request.roots) is_requested[root->entry] = true;
  BufferNumbers buffers;
  SmallVector<int> inputs;
  for (Node* node : nodes) {
    jit::Trace::Entry entry{node->type, &node->shape};
    inputs.clear();
    places.push_back(node->is_pending() ? runtime::Place() : node->place());
    if (!node->is_pending()) {
      entry.strides = &node->stored().strides;
      entry.memory = memory_of(*node, *traversal, updatable, buffers);
      entry.memory.address = address_of(*node, trace);
      entry.place = places.back();
      if (!tells_alignment) entry.memory.alignment = prim::Memory().alignment;
      // The steps of a loop would otherwise make a plan for each pattern of their alignments.
      else if ((request.flush || has_write) && is_small_slice(*node))
        entry.memory.alignment = static_cast<std::uint8_t>(size_of(node->type));
    } else if (is_result_of_composite(*node)) {
      entry.strides = &strides_.emplace_front(Layout::row_major(node->shape).strides);
      entry.memory.address = node->entry;
    } else {
      for (const Value& input : node->inputs) inputs.push_back(input->entry);
      entry.primitive = node->as<prim::Primitive>();
      entry.marks = node->marks;
      const int64_t halves =
          node->recomputed == 0
              ? 0
              : std::min<int64_t>(2 * node->recomputed / node->size(), jit::Standing::most_halves);
      entry.standing = {is_requested[node->entry], traversal->is_named(*node),
                        static_cast<std::uint8_t>(halves)};
    }
    trace.add(entry, {inputs.data(), inputs.size()});
  }
}

} // namespace afx::graph
