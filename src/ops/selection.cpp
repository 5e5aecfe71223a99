#include "ops/selection.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace afx::ops {
namespace {

using detail::Index;
using Form = Index::Form;

/// Writes what indices select, axis by axis from the first.
class AxisWalker {
public:
  AxisWalker(const Shape& source, IndexMap& map, Shape& shape)
      : source_(source), map_(map), shape_(shape) {}

  int axis() const { return axis_; }

  /// For any index but an array. `rest` is the number of axes that an ellipsis stands for.
  void apply(const Index& index, int rest) {
    if (index.form == Form::range) take_range(index.range);
    else if (index.form == Form::position) take_position(index.position);
    else if (index.form == Form::new_axis) shape_.push_back(1);
    else keep_whole(rest);
  }

  void keep_whole(int axes) {
    for (; axes > 0; --axes) walk(0, 1, source_[axis_]);
  }

private:
  void walk(int64_t start, int64_t step, int64_t count) {
    if (count > 0) map_.append(axis_, IndexMap::constant, start);
    if (count > 1) map_.append(axis_, shape_.ndim(), step);
    shape_.push_back(count);
    ++axis_;
  }

  void take_range(const slice& range) {
    if (range.step == 0) refuse_step();
    const int64_t extent = source_[axis_];
    const bool forwards = range.step > 0;
    const int64_t low = forwards ? 0 : -1;
    const int64_t high = forwards ? extent : extent - 1;
    const auto resolve = [&](const slice::Bound& bound, int64_t absent) {
      if (!bound) return absent;
      return *bound < 0 ? std::max(*bound + extent, low) : std::min(*bound, high);
    };
    const int64_t start = resolve(range.start, forwards ? low : high);
    const int64_t distance = resolve(range.stop, forwards ? high : low) - start;
    if (range.step == 1) return walk(start, 1, std::max<int64_t>(distance, 0));
    const int64_t step = std::clamp(range.step, -extent - 1, extent + 1);
    walk(start, step,
         forwards == (distance > 0) ? ceil_div(std::abs(distance), std::abs(step)) : 0);
  }

  void take_position(int64_t position) {
    const int64_t extent = source_[axis_];
    if (position < -extent || position >= extent) refuse_position(position);
    map_.append(axis_++, IndexMap::constant, position < 0 ? position + extent : position);
  }

  [[noreturn, gnu::noinline]] static void refuse_step() {
    throw ValueError("slice: the step cannot be zero");
  }
  [[noreturn, gnu::noinline]] void refuse_position(int64_t position) const {
    fail<IndexError>("index: {} is out of range for axis {} of shape {}", position, axis_,
                     text(source_));
  }

  const Shape& source_;
  IndexMap& map_;
  Shape& shape_;
  int axis_ = 0;
};

Selection select_diagonal(const Shape& shape, int64_t offset) {
  const int rows = shape.ndim() - 2;
  if (rows < 0) fail<ShapeError>("diagonal: shape {} is not a matrix", text(shape));
  const int64_t first_row = std::clamp<int64_t>(-std::max(offset, -INT64_MAX), 0, shape[rows]);
  const int64_t first_column = std::clamp<int64_t>(offset, 0, shape[rows + 1]);
  const int64_t length = std::min(shape[rows] - first_row, shape[rows + 1] - first_column);
  Selection selection;
  for (int axis = 0; axis < rows; ++axis) selection.walk(axis, 0, 1, shape[axis]);
  selection.walk(rows, first_row, 1, length);
  selection.map.add(rows + 1, IndexMap::constant, first_column);
  if (length > 1) selection.map.add(rows + 1, rows, 1);
  return selection;
}

int axes_used_by(const Index& index) {
  if (index.form == Form::array && index.array->type == DType::boolean)
    return index.array->shape.ndim();
  return index.form == Form::new_axis || index.form == Form::rest ? 0 : 1;
}

void require_fitting_mask(const Shape& mask, const Shape& shape, int axis) {
  if (mask.ndim() == 0 || !std::equal(mask.begin(), mask.end(), shape.begin() + axis))
    fail<IndexError>("index: a mask of shape {} does not match shape {} from axis {} on",
                     text(mask), text(shape), axis);
}

/// Whether no slice stands between the arrays and the plain positions.
bool are_picks_together(std::span<const Index> indices) {
  const auto picks = [](const Index& index) {
    return index.form == Form::array || index.form == Form::position;
  };
  const auto first = std::find_if(indices.begin(), indices.end(), picks);
  return std::none_of(std::find_if_not(first, indices.end(), picks), indices.end(), picks);
}

Selection select_within(const Selection& outer, std::span<const Index> indices) {
  if (!outer.picks.empty())
    throw ValueError("assignment: x(indices) is a copy, so x(indices)(...) cannot write to x; give "
                     "all the indices at once");
  Selection inner = select(outer.shape, indices);
  inner.map = outer.map.after(inner.map);
  return inner;
}

/// The indices apply to `used` of the axes.
Selection select_by_axis(const Shape& shape, std::span<const Index> indices, int used) {
  Selection selection;
  AxisWalker walker(shape, selection.map, selection.shape);
  for (const Index& index : indices) {
    if (index.form != Form::array) {
      walker.apply(index, shape.ndim() - used);
      continue;
    }
    selection.indexed = shape;
    selection.picks.push_back({selection.shape.ndim(), index.array, walker.axis()});
    if (selection.picks.back().is_mask())
      require_fitting_mask(index.array->shape, shape, walker.axis());
    walker.keep_whole(axes_used_by(index));
  }
  walker.keep_whole(shape.ndim() - walker.axis());
  if (!selection.picks.empty() && are_picks_together(indices))
    selection.picks_at = selection.picks[0].axis;
  return selection;
}

} // namespace

void Selection::walk(int axis, int64_t start, int64_t step, int64_t count) {
  if (count > 0) map.add(axis, IndexMap::constant, start);
  if (count > 1) map.add(axis, shape.ndim(), step);
  shape.push_back(count);
}

[[gnu::flatten]] void select_simply(const Shape& source, std::span<const Index> indices,
                                    IndexMap& map, Shape& shape) {
  AxisWalker walker(source, map, shape);
  for (const Index& index : indices) walker.apply(index, 0);
  walker.keep_whole(source.ndim() - walker.axis());
}

Selection select(const Shape& shape, std::span<const Index> indices) {
  int used = 0;
  int ellipses = 0;
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    if (index->form == Form::then)
      return select_within(select(shape, {indices.begin(), index.base() - 1}),
                           {index.base(), indices.end()});
    used += axes_used_by(*index);
    ellipses += index->form == Form::rest ? 1 : 0;
  }
  if (!indices.empty() && indices[0].form == Form::diagonal)
    return select_diagonal(shape, indices[0].position);
  if (used > shape.ndim())
    fail<IndexError>("index: {} indices are too many for shape {}", used, text(shape));
  if (ellipses > 1) throw IndexError("index: there can be only one ellipsis");
  return select_by_axis(shape, indices, used);
}

} // namespace afx::ops
