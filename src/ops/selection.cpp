#include "ops/selection.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace afx::ops {
namespace {

using detail::Index;
using Form = Index::Form;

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

} // namespace

void Selection::walk(int axis, int64_t start, int64_t step, int64_t count) {
  if (count > 0) map.add(axis, IndexMap::constant, start);
  if (count > 1) map.add(axis, shape.ndim(), step);
  shape.push_back(count);
}

Selection select(const Shape& shape, std::span<const Index> indices) {
  const auto then = std::find_if(indices.rbegin(), indices.rend(),
                                 [](const Index& index) { return index.form == Form::then; });
  if (then != indices.rend())
    return select_within(select(shape, {indices.begin(), then.base() - 1}),
                         {then.base(), indices.end()});

  int used = 0;
  for (const Index& index : indices) {
    if (index.form == Form::diagonal) return select_diagonal(shape, index.position);
    used += axes_used_by(index);
  }
  if (used > shape.ndim())
    fail<IndexError>("index: {} indices are too many for shape {}", used, text(shape));
  if (std::count_if(indices.begin(), indices.end(),
                    [](const Index& index) { return index.form == Form::rest; }) > 1)
    throw IndexError("index: there can be only one ellipsis");

  Selection selection;
  selection.indexed = shape;
  int axis = 0;
  const auto keep_whole = [&](int axes) {
    for (; axes > 0; --axes, ++axis) selection.walk(axis, 0, 1, shape[axis]);
  };
  for (const Index& index : indices) {
    switch (index.form) {
    case Form::new_axis: selection.shape.push_back(1); break;
    case Form::rest: keep_whole(shape.ndim() - used); break;
    case Form::range:
      select_range(selection, axis, shape[axis], index.range);
      ++axis;
      break;
    case Form::array:
      selection.picks.push_back({selection.shape.ndim(), index.array, axis});
      if (selection.picks.back().is_mask()) require_fitting_mask(index.array->shape, shape, axis);
      keep_whole(axes_used_by(index));
      break;
    default:
      if (index.position < -shape[axis] || index.position >= shape[axis])
        fail<IndexError>("index: {} is out of range for axis {} of shape {}", index.position, axis,
                         text(shape));
      selection.map.add(axis, IndexMap::constant,
                        index.position + (index.position < 0 ? shape[axis] : 0));
      ++axis;
    }
  }
  keep_whole(shape.ndim() - axis);
  if (!selection.picks.empty() && are_picks_together(indices))
    selection.picks_at = selection.picks[0].axis;
  return selection;
}

} // namespace afx::ops
