#include "graph/write.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/split.hpp"
#include "runtime/lock.hpp"

#include <numeric>

namespace afx::graph {
namespace {

/// An array as all the elements of a row-major one, in another order.
struct Rearranged {
  Value dense;
  IndexMap map;
};

/// The axes of a layout, from the slowest to the fastest, if it fills its memory that way.
std::optional<Shape> dense_order(const Layout& layout) {
  SmallVector<int64_t> order(layout.shape.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int64_t axis) { return layout.strides[axis]; });
  Layout sorted;
  for (const int64_t axis : order) {
    sorted.shape.push_back(layout.shape[axis]);
    sorted.strides.push_back(layout.strides[axis]);
  }
  return layout.offset == 0 && sorted.is_row_major() ? std::optional(Shape(order)) : std::nullopt;
}

/// A write goes to a row-major array. One to a transpose is made a write to what lies under that,
/// so that it too can run in place.
std::optional<Rearranged> as_rearranged(const Value& x) {
  if (const auto* view = x->as<prim::View>()) {
    const Value& source = x->inputs[0];
    if (view->is_flat || source->size() != x->size() ||
        !dense_order(view->map.applied_to(Layout::row_major(source->shape), x->shape)))
      return std::nullopt;
    return Rearranged{source, view->map};
  }
  if (x->is_pending() || x->bytes() != x->stored().buffer->storage.bytes ||
      x->layout().is_row_major())
    return std::nullopt;
  const std::optional<Shape> order = dense_order(x->layout());
  if (!order) return std::nullopt;
  Shape shape;
  IndexMap map;
  for (const int64_t axis : *order) {
    if (x->shape[axis] > 1) map.add(shape.ndim(), axis, 1);
    shape.push_back(x->shape[axis]);
  }
  return Rearranged{
      make_stored(x->type, x->device, x->stored().buffer, Layout::row_major(shape), x->checks),
      map};
}

} // namespace

Value overwritten(Value x, const IndexMap& region, const Shape& shape, Value source) {
  for (const Node* node : {x.get(), source.get()})
    if (node->is_split) refuse_split("be read or written as a whole", node->shape);
  const runtime::Lock lock;
  if (!x->is_pending()) x->place(); // It throws while the program has a pointer to write through.
  if (source->shape != shape) source = copy(std::move(source), shape);
  if (shape == x->shape && region == IndexMap::identity(shape)) return source;

  limit_views_of(x);
  await(*x);
  settle(*x);
  std::optional<Rearranged> rearranged = as_rearranged(x);
  if (!rearranged) return sealed(update(std::move(x), region, std::move(source)));
  auto& [dense, map] = *rearranged;
  Value written = sealed(update(std::move(dense), map.after(region), std::move(source)));
  written->checks = merged(written->checks, x->checks);
  // The old value must be gone before the caller's assignment, which may start the work.
  const Shape whole = std::exchange(x, {})->shape;
  return view(std::move(written), map, whole);
}

} // namespace afx::graph
