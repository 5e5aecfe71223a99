// Reductions of `x(mask)`. They run over all of x, with a value that changes nothing in the place
// of each element that the mask leaves out.

#include "graph/checks.hpp"
#include "graph/promise.hpp"
#include "ops/compose.hpp"
#include "support/number.hpp"

#include <afx/ops/reduce.hpp>

#include <limits>

namespace afx::detail {
namespace {

using namespace ops;

/// The value of a type that no other is below or, with `is_greatest`, above.
Number extreme_of(DType type, bool is_greatest) {
  if (is_inexact(type))
    return cast_number((is_greatest ? 1 : -1) * std::numeric_limits<double>::infinity(), type);
  const int spare_bits = 64 - 8 * size_of(type);
  if (is_signed_integer(type))
    return cast_number((is_greatest ? INT64_MAX : INT64_MIN) >> spare_bits, type);
  return cast_number(is_greatest ? UINT64_MAX >> spare_bits : 0, type);
}

class MaskedReduction {
public:
  /// `axes` are those of the selection, and have the mask's among them.
  MaskedReduction(const Promise& selection, AxisSet axes, const Over& over)
      : x_(selection.whole), flags_(selection.mask),
        mask_(with_trailing_axes(selection.mask, selection.later_axes())), ddof_(over.ddof) {
    const int first = selection.axis;
    const int last = first + flags_->shape.ndim() - 1;
    for (int axis = 0; axis < x_->shape.ndim(); ++axis) {
      const bool is_masked = axis >= first && axis <= last;
      const bool is_reduced =
          contains(axes, axis <= last ? std::min(axis, first) : axis - (last - first));
      if (is_reduced) kept_.axes->push_back(axis);
      if (is_reduced && !is_masked) items_each_ *= x_->shape[axis];
      if (!is_reduced) shape_.push_back(x_->shape[axis]);
      else if (over.keepdims && (!is_masked || axis == first)) shape_.push_back(1);
    }
  }

  Value result(Reduction reduction) const {
    return graph::reshape(cast(in_all_axes(reduction), reduced_type(reduction, x_->type)), shape_);
  }

private:
  Value in_all_axes(Reduction reduction) const {
    switch (reduction) {
    case Reduction::prod:
    case Reduction::all: return filled(reduction, x_, cast_number(1, x_->type));
    case Reduction::min:
    case Reduction::max: return extreme(reduction);
    case Reduction::mean: return mean();
    case Reduction::var:
    case Reduction::stddev: return spread(reduction);
    default: return filled(reduction, x_, cast_number(0, x_->type));
    }
  }

  Value filled(Reduction reduction, const Value& x, const graph::Argument& filler) const {
    return reduced(reduction, where(mask_, x, filler), kept_);
  }

  /// Of the values behind each result, as a double.
  Value count() const {
    const Value items = cast(reduced(Reduction::count_nonzero, flags_, {}), DType::float64);
    return items_each_ == 1 ? items : items * items_each_;
  }
  double unmasked_count() const { return static_cast<double>(flags_->size() * items_each_); }

  Value extreme(Reduction reduction) const {
    return graph::checked(filled(reduction, x_, extreme_of(x_->type, reduction == Reduction::min)),
                          ~reduced(Reduction::any, flags_, {}), [reduction](int64_t) {
                            fail<ValueError>(
                                "{}: there is nothing to choose from, since the mask is all false",
                                name_of(reduction));
                          });
  }

  /// In double precision.
  Value mean() const {
    const DType type = promote(mean_type(x_->type), DType::float64);
    const Value terms = where(mask_, cast(x_, type), 0);
    const Reduced over("mean", x_->shape, kept_);
    const Value items = count();
    if (real_type(mean_type(x_->type)) != DType::float64)
      return fold(ir::Reducer::plain_sum, terms, over) / items;
    // The sum may overflow where the mean does not, and the mean over all of x may underflow.
    const Value total = fold(ir::Reducer::sum, terms, over);
    return where(isfinite(total), total / items,
                 fold(ir::Reducer::mean, terms, over) * (unmasked_count() / items));
  }

  /// Copies of the mean add nothing to the sum of squared deviations.
  Value spread(Reduction reduction) const {
    const Value centre = mean();
    const Value items = count();
    const Value ratio = unmasked_count() / maximum(items - ddof_, 0);
    return filled(reduction, cast(x_, centre->type), centre) *
           (reduction == Reduction::var ? ratio : apply(Op::sqrt, {ratio}));
  }

  Value x_;
  Value flags_;
  Value mask_; ///< It broadcasts to x.
  double ddof_;
  Over kept_{Shape(), true};
  int64_t items_each_ = 1; ///< The values that each true flag adds to a result.
  Shape shape_;
};

/// The axes of a selection that a reduction runs over; nothing if they are not all there, once
/// each.
std::optional<AxisSet> axes_of(const Over& over, int rank) {
  if (!over.axes) return (AxisSet{1} << rank) - 1;
  AxisSet axes = 0;
  for (const int64_t given : *over.axes) {
    const int64_t axis = given < 0 ? given + rank : given;
    if (axis < 0 || axis >= rank || contains(axes, static_cast<int>(axis))) return std::nullopt;
    axes |= 1U << axis;
  }
  return axes;
}

} // namespace

Value reduced(Reduction reduction, const Handle& x, const Over& over) {
  const std::optional<Promise> selection = graph::masked_in(x);
  // A position counts only the selected elements.
  if (selection && reduction != Reduction::argmin && reduction != Reduction::argmax)
    if (const auto axes = axes_of(over, selection->axis + 1 + selection->later_axes());
        axes && contains(*axes, selection->axis))
      return graph::sealed(MaskedReduction(*selection, *axes, over).result(reduction));
  return reduced(reduction, x.share(), over);
}

} // namespace afx::detail
