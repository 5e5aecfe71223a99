#include "graph/write.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/observe.hpp"
#include "graph/split.hpp"
#include "runtime/lock.hpp"

#include <numeric>

namespace afx::graph {
namespace {

/// An array as all the elements of a row-major one, in another order.
struct Rearranged {
  Value dense;
  prim::View view;
};

/// The axes of a layout, from the slowest to the fastest, if its elements fill a run of memory.
std::optional<Shape> dense_order(const Layout& layout) {
  SmallVector<int64_t> order(layout.shape.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](int64_t axis) { return std::abs(layout.strides[axis]); });
  Layout sorted;
  for (const int64_t axis : order) {
    sorted.shape.push_back(layout.shape[axis]);
    sorted.strides.push_back(std::abs(layout.strides[axis]));
  }
  return sorted.is_row_major() ? std::optional(Shape(order)) : std::nullopt;
}

/// A write goes to a row-major array. One to a transpose, a flip or a reshape is made a write to
/// what lies under that, so that it too can run in place.
std::optional<Rearranged> as_rearranged(const Value& x) {
  if (const auto* view = x->as<prim::View>()) {
    const Value& source = x->inputs[0];
    if ((view->is_flat && !source->is_write()) || source->size() != x->size() ||
        !dense_order(view->map.applied_to(Layout::row_major(source->shape), x->shape)))
      return std::nullopt;
    return Rearranged{source, *view};
  }
  if (x->is_pending() || x->bytes() != x->stored().buffer->storage.bytes ||
      x->layout().is_row_major())
    return std::nullopt;
  const std::optional<Shape> order = dense_order(x->layout());
  if (!order) return std::nullopt;
  Shape shape;
  IndexMap map;
  for (const int64_t axis : *order) {
    const int64_t stride = x->stored().strides[axis];
    if (stride < 0) map.add(shape.ndim(), IndexMap::constant, x->shape[axis] - 1);
    if (x->shape[axis] > 1) map.add(shape.ndim(), axis, stride < 0 ? -1 : 1);
    shape.push_back(x->shape[axis]);
  }
  return Rearranged{
      make_stored(x->type, x->device, x->stored().buffer, Layout::row_major(shape), x->checks),
      {map}};
}

} // namespace

Value overwritten(Value x, const IndexMap& region, const Shape& shape, Value source) {
  for (const Node* node : {x.get(), source.get()})
    if (node->is_split) refuse_split("be read or written as a whole", node->shape);
  const runtime::Lock lock;
  if (!x->is_pending()) x->place(); // It throws while the program has a pointer to write through.
  if (source->shape != shape) source = copy(std::move(source), shape);
  if (shape == x->shape && region == IndexMap::identity(shape)) return source;
  if (is_observed(x) || is_observed(source))
    return observe(prim::Update{region}, {x, source},
                   [&] { return overwritten(x, region, shape, source); });

  limit_views_of(x);
  await(*x);
  settle(*x);
  std::optional<Rearranged> rearranged = as_rearranged(x);
  if (!rearranged) return sealed(update(std::move(x), region, false, std::move(source)));
  auto& [dense, how] = *rearranged;
  Value written =
      sealed(update(std::move(dense), how.map.after(region), how.is_flat, std::move(source)));
  written->checks = merged(written->checks, x->checks);
  // The old value must be gone before the caller's assignment, which may start the work.
  const Shape whole = std::exchange(x, {})->shape;
  return viewed(std::move(written), how, whole);
}

} // namespace afx::graph
