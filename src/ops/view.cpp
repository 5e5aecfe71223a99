#include "graph/backlog.hpp"
#include "graph/overwrite.hpp"
#include "ops/compose.hpp"

#include <afx/ops/view.hpp>

#include <algorithm>

namespace afx::detail {
namespace {

struct Selection {
  IndexMap map;
  Shape shape;

  /// Adds a result axis that walks along a source axis.
  void walk(int axis, int64_t start, int64_t step, int64_t count) {
    if (count > 0) map.add(axis, IndexMap::constant, start);
    if (count > 1) map.add(axis, shape.ndim(), step);
    shape.push_back(count);
  }
};

void select_range(Selection& selection, int axis, int64_t extent, const slice& range) {
  if (range.step == 0) throw ValueError("slice: the step cannot be zero");
  const bool forwards = range.step > 0;
  const int64_t low = forwards ? 0 : -1;
  const int64_t high = forwards ? extent : extent - 1;
  const auto resolve = [&](slice::Bound bound, int64_t absent) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, low, high) : absent;
  };
  const int64_t start = resolve(range.start, forwards ? low : high);
  const int64_t distance = resolve(range.stop, forwards ? high : low) - start;
  const int64_t step = std::clamp(range.step, -extent - 1, extent + 1);
  selection.walk(axis, start, step,
                 forwards == (distance > 0) ? ceil_div(std::abs(distance), std::abs(step)) : 0);
}

Selection select(const Shape& shape, std::span<const Index> indices) {
  const auto count = [&](Index::Form form) {
    return static_cast<int>(std::count_if(indices.begin(), indices.end(),
                                          [&](const Index& index) { return index.form == form; }));
  };
  const int consumed = count(Index::Form::position) + count(Index::Form::range);
  if (consumed > shape.ndim())
    fail<IndexError>("index: {} indices are too many for shape {}", consumed, text(shape));
  if (count(Index::Form::rest) > 1) throw IndexError("index: there can be only one ellipsis");

  Selection selection;
  int axis = 0;
  const auto keep_whole = [&](int axes) {
    for (; axes > 0; --axes, ++axis) selection.walk(axis, 0, 1, shape[axis]);
  };
  for (const Index& index : indices) {
    switch (index.form) {
    case Index::Form::new_axis: selection.shape.push_back(1); break;
    case Index::Form::rest: keep_whole(shape.ndim() - consumed); break;
    case Index::Form::range:
      select_range(selection, axis, shape[axis], index.range);
      ++axis;
      break;
    case Index::Form::position:
      if (index.position < -shape[axis] || index.position >= shape[axis])
        fail<IndexError>("index: {} is out of range for axis {} of shape {}", index.position, axis,
                         text(shape));
      selection.map.add(axis, IndexMap::constant,
                        index.position + (index.position < 0 ? shape[axis] : 0));
      ++axis;
    }
  }
  keep_whole(shape.ndim() - axis);
  return selection;
}

Selection select(const Place& place, const Shape& whole) {
  if (place.outer == nullptr) return select(whole, place.indices);
  const Selection outer = select(*place.outer, whole);
  const Selection inner = select(outer.shape, place.indices);
  return {outer.map.after(inner.map), inner.shape};
}

Handle& variable_of(const Place& place) {
  if (place.variable == nullptr)
    throw ValueError("assignment: a copy of a slice cannot write to its array; write x(...) = e");
  return *place.variable;
}

} // namespace

Value indexed(Value x, std::span<const Index> indices) {
  const Selection selection = select(x->shape, indices);
  Value part = graph::view(std::move(x), selection.map, selection.shape);
  graph::watch(part);
  return part;
}

void write(const Place& place, Value source) {
  Handle& variable = variable_of(place);
  const Selection region = select(place, shape_of(variable.share()));
  graph::require_same_device("assignment", device_of(variable.share()), source->device);

  // As in NumPy, the source may have extra leading axes of extent 1.
  const int extra = std::max(source->shape.ndim() - region.shape.ndim(), 0);
  const Shape trimmed(std::span(source->shape.begin() + extra, source->shape.end()));
  const bool is_trimmable = std::all_of(source->shape.begin(), source->shape.begin() + extra,
                                        [](int64_t n) { return n == 1; });
  if (!is_trimmable || broadcast(trimmed, region.shape) != region.shape)
    fail<ShapeError>("assignment: shape {} does not broadcast to the slice's shape {}",
                     text(source->shape), text(region.shape));
  if (region.shape.elements() > 0)
    graph::overwrite(variable, region.map, region.shape,
                     graph::reshape(std::move(source), trimmed));
}

void write(const Place& place, const Number& number) {
  const Handle& variable = variable_of(place);
  const Device device = device_of(variable.share());
  write(place, graph::constant(convert(number, variable.type()), {}, device));
}

Value permuted(Value x, const Shape& axes) {
  if (axes.ndim() != x->shape.ndim())
    fail<ShapeError>("permute: axes {} do not match shape {}", text(axes), text(x->shape));
  Selection selection;
  AxisSet used = 0;
  for (const int64_t given : axes) {
    const int axis = checked_axis("permute", given, x->shape);
    if (contains(used, axis))
      fail<ValueError>("permute: axes {} name an axis of shape {} twice", text(axes),
                       text(x->shape));
    used |= 1U << axis;
    selection.walk(axis, 0, 1, x->shape[axis]);
  }
  return graph::view(std::move(x), selection.map, selection.shape);
}

Value transposed(Value x, bool conjugate) {
  if (conjugate && is_complex(x->type)) x = graph::sealed(graph::apply(Op::conj, {std::move(x)}));
  const int rank = x->shape.ndim();
  if (rank < 2) return x;
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  std::swap(axes[rank - 2], axes[rank - 1]);
  return permuted(std::move(x), axes);
}

Value reshaped(Value x, const Shape& shape) {
  Shape resolved = shape;
  const auto* unknown = std::find(shape.begin(), shape.end(), -1);
  int64_t* const inferred =
      unknown == shape.end() ? nullptr : &resolved[static_cast<int>(unknown - shape.begin())];
  if (inferred != nullptr) *inferred = 1;
  if (std::count(shape.begin(), shape.end(), -1) > 1)
    fail<ShapeError>("reshape: shape {} has more than one -1", text(shape));
  require_valid("reshape", resolved);
  const int64_t known = resolved.elements();
  if (inferred != nullptr && known > 0) *inferred = x->size() / known;
  if (resolved.elements() != x->size() || (inferred != nullptr && known == 0))
    fail<ShapeError>("reshape: shape {} cannot become {}", text(x->shape), text(shape));
  return graph::reshape(std::move(x), resolved);
}

Value broadcasted(Value x, const Shape& shape) {
  require_valid("broadcast_to", shape);
  if (broadcast(x->shape, shape) != shape)
    fail<ShapeError>("broadcast_to: shape {} does not broadcast to {}", text(x->shape),
                     text(shape));
  const IndexMap map = IndexMap::broadcast(x->shape, shape);
  return graph::view(std::move(x), map, shape);
}

} // namespace afx::detail
