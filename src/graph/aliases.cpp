#include "graph/aliases.hpp"

#include "graph/retention.hpp"

namespace afx::graph {
namespace {

constexpr int most_readers = 256;

/// The readers of a node that are not in the traversal. Nothing unless there are `count` of them.
std::optional<Roots> outside_readers(Node& node, int count) {
  if (count > most_readers) return std::nullopt;
  Roots readers;
  for (auto reader = node.readers.begin();
       reader != node.readers.end() && count_of(readers) < count; ++reader)
    if (reader->entry < 0 && reader->runs == 0) readers.push_back(&*reader);
  return count_of(readers) == count ? std::optional(readers) : std::nullopt;
}

/// What must be stored for these to let go of an array: each itself, or the readers of a large view
/// that nothing else refers to. Nothing if a copy of the array would cost less.
std::optional<Roots> cheap_release(const Roots& holders, const Node& array) {
  Roots stored;
  for (Node* node : holders) {
    const bool is_large_view =
        (!node->is_pending() || node->is<prim::View>()) && 2 * node->size() > array.size();
    if (const auto readers =
            is_large_view ? outside_readers(*node, node->references) : std::nullopt)
      stored.insert(stored.end(), readers->begin(), readers->end());
    else stored.push_back(node);
  }
  int64_t elements = 0;
  for (const Node* node : stored) elements += std::min(node->size(), array.size());
  return 2 * elements <= array.size() ? std::optional(stored) : std::nullopt;
}

void make_pending_view(Node& view, Node& array) {
  const Layout layout = view.layout();
  int last = array.shape.ndim() - 1;
  while (last > 0 && array.shape[last] == 1) --last;
  IndexMap map;
  if (array.size() > 1) {
    map.add(last, IndexMap::constant, layout.offset);
    for (int axis = 0; axis < layout.shape.ndim(); ++axis)
      map.add(last, axis, layout.strides[axis]);
  }
  view.marks = {};
  view.define(prim::View{std::move(map), true}, {share(array)});
  watch_list().add(view);
}

} // namespace

bool fills_own_buffer(Node& node) {
  const std::shared_ptr<Buffer>& buffer = node.stored().buffer;
  return node.bytes() == buffer->storage.bytes && buffer.use_count() == buffer->view_count &&
         !buffer->storage.is_foreign && node.layout().is_row_major();
}

Aliases::Aliases(const Traversal& traversal) {
  const SmallVector<Node*>& nodes = traversal.nodes();
  SmallVector<bool> is_base(nodes.size());
  SmallVector<Node*> origins(nodes.size()); // For a write, the first base of its chain.
  SmallVector<Node*> writes;
  for (Node* node : nodes) {
    if (!node->is_write()) continue;
    Node& base = *node->inputs[0];
    is_base[base.entry] = true;
    origins[node->entry] = base.is_write() ? origins[base.entry] : &base;
    writes.push_back(node);
  }

  for (Node* base : nodes) {
    if (!is_base[base->entry]) continue;
    std::optional<Roots> readers = outside_readers(*base, traversal.outside_references(*base));
    if (readers) readers = cheap_release(*readers, *base);
    if (!readers) continue;
    bystanders.insert(bystanders.end(), readers->begin(), readers->end());
    if (base->is_pending() || !fills_own_buffer(*base) ||
        base->stored().buffer->view_count > most_readers)
      continue;

    const auto is_changed = [&](Node& view) {
      return std::ranges::any_of(writes, [&](Node* write) {
        const auto* update = write->as<prim::Update>();
        return origins[write->entry] == base &&
               (update == nullptr || view.layout().may_overlap(update->region.applied_to(
                                         base->layout(), write->inputs[1]->shape)));
      });
    };
    Roots inside;
    Roots outside;
    bool can_move = true;
    for (Node& view : base->stored().buffer->views) {
      if (&view == base || !is_changed(view)) continue;
      (view.entry >= 0 ? inside : outside).push_back(&view);
      can_move = can_move && view.runs == 0 && (view.entry < 0 || !is_base[view.entry]);
    }
    const std::optional<Roots> moved = can_move ? cheap_release(outside, *base) : std::nullopt;
    if (!moved) continue;
    for (const Roots* views : {&inside, &outside})
      for (Node* view : *views) make_pending_view(*view, *base);
    bystanders.insert(bystanders.end(), moved->begin(), moved->end());
    updatable.push_back(base);
    has_changed = has_changed || !inside.empty();
  }
  has_changed = has_changed || !bystanders.empty();
}

} // namespace afx::graph
