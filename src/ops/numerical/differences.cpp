#include "graph/inherit.hpp"
#include "ops/gather.hpp"
#include "ops/scan.hpp"

#include <afx/ops/along.hpp>
#include <afx/ops/join.hpp>

#include <cmath>

namespace afx {

using namespace ops;

namespace {

/// Without so many elements at the start and at the end.
Value trimmed(const Value& x, int axis, int64_t first, int64_t last) {
  const int64_t count = std::max<int64_t>(x->shape[axis] - first - last, 0);
  return narrowed(x, axis, count > 0 ? first : 0, count);
}

Value steps_of(const Value& x, int axis) { return trimmed(x, axis, 1, 0) - trimmed(x, axis, 0, 1); }

/// Values along an axis, and how far apart they are.
struct Samples {
  Samples(const char* name, const Value& y, const detail::Source& spacing, int along)
      : type(detail::mean_type(spacing.is_plain() ? y->type : promote(y->type, spacing.type()))),
        values(widened(cast(y, type))) {
    const DType real = real_type(values->type);
    widths = as_array(spacing, real, y->device);
    if (widths->shape.ndim() == 0) {
      widths = cast(widths, real);
      return;
    }
    if (widths->shape == Shape(y->shape[along]))
      widths = with_trailing_axes(widths, y->shape.ndim() - 1 - along);
    else if (widths->shape != y->shape)
      fail<ShapeError>("{}: coordinates of shape {} suit neither shape {} nor its axis {}", name,
                       text(widths->shape), text(y->shape), along);
    while (widths->shape.ndim() < y->shape.ndim()) widths = with_axis(widths, 0);
    widths = steps_of(cast(widths, real), along);
  }

  DType type;
  Value values;
  Value widths; ///< Of rank 0 if they are all alike.
};

} // namespace

Value detail::differences(Value x, int64_t order, Axis axis) {
  if (order < 0) fail<ValueError>("diff: the order {} is negative", order);
  const int along = checked_axis("diff", axis.index, x->shape);
  if (order >= x->shape[along]) return narrowed(std::move(x), along, 0, 0);
  for (; order > 0; --order)
    x = x->type == DType::boolean ? trimmed(x, along, 1, 0) != trimmed(x, along, 0, 1)
                                  : steps_of(x, along);
  return graph::sealed(std::move(x));
}

Value detail::slopes(const Value& x, const Source& spacing, std::optional<Axis> axis) {
  if (!axis && x->shape.ndim() != 1)
    fail<ShapeError>(
        "gradient: shape {} is not a list; write auto [a, b] = gradient(x, axis(0, 1))",
        text(x->shape));
  const int along = checked_axis("gradient", axis ? axis->index : 0, x->shape);
  const int64_t length = x->shape[along];
  if (length < 2)
    fail<ShapeError>("gradient: axis {} of shape {} has fewer than two elements", along,
                     text(x->shape));
  const auto [type, y, widths] = Samples("gradient", x, spacing, along);
  const Value secants = steps_of(y, along) / widths;
  Value central;
  if (widths->shape.ndim() == 0) {
    central = (trimmed(y, along, 2, 0) - trimmed(y, along, 0, 2)) / (2 * widths);
  } else { // Each side counts by the width of the other.
    const Value before = trimmed(widths, along, 0, 1);
    const Value after = trimmed(widths, along, 1, 0);
    central = after / (before + after) * trimmed(secants, along, 0, 1) +
              before / (before + after) * trimmed(secants, along, 1, 0);
  }
  return ops::cast(concatenated({narrowed(secants, along, 0, 1), central,
                                 narrowed(secants, along, length - 2, 1)},
                                along),
                   type);
}

Value detail::integral(const Value& y, const Source& spacing, Axis axis) {
  const int along = checked_axis("trapezoid", axis.index, y->shape);
  const auto [type, values, widths] = Samples("trapezoid", y, spacing, along);
  const Value areas =
      widths * (trimmed(values, along, 1, 0) * 0.5 + trimmed(values, along, 0, 1) * 0.5);
  return graph::sealed(ops::cast(fold_along(along, ir::Reducer::sum, areas, false), type));
}

// It counts whole turns, so that no rounding adds up.
Value detail::unwrapped(const Value& phases, Axis axis, double period) {
  if (!std::isfinite(period) || period <= 0)
    fail<ValueError>("unwrap: the period {} is not a positive number", period);
  const int along = checked_axis("unwrap", axis.index, phases->shape);
  const DType type = mean_type(phases->type);
  const Value x = widened(ops::cast(phases, type));
  if (x->size() == 0 || x->shape[along] == 1) return ops::cast(x, type);
  const Value steps = steps_of(x, along) / period;
  const Value turns =
      ops::apply(Op::copysign, {ops::apply(Op::ceil, {ops::abs(steps) - 0.5}), steps});
  const Value all = with_margins(ops::cast(turns, DType::float64) + 0 * steps, along, 1, 0);
  return graph::sealed(ops::cast(x - period * running(ir::Reducer::sum, all, along), type));
}

} // namespace afx
