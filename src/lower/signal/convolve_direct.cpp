#include "lower/signal/convolution.hpp"
#include "ops/gather.hpp"
#include "ops/selection.hpp"

#include <afx/ops/join.hpp>
#include <afx/ops/view.hpp>

namespace afx::lower {
namespace {

/// The windows of a signal, and their sums.
class Windows {
public:
  /// The window of the result at an index starts at that index of padded().
  explicit Windows(const Convolution& c) : c_(c), margins_(0) {
    margins_.axes.resize(c.signal->shape.ndim(), {0, 0});
    for (const Stretch& s : c.stretches) {
      margins_.axes[s.axis] = {s.taps - 1 - s.first, s.first + s.count - s.length};
      is_padded_ = is_padded_ || s.count + s.taps - 1 > s.length;
    }
  }

  Value padded() const {
    if (!is_padded_) return c_.signal;
    if (!marks_padding()) return detail::padded(c_.signal, margins_, false);
    return detail::padded(c_.signal + 0, margins_, -0.0); // The sum turns the signal's -0 into 0.
  }

  /// The last axes of `windows` run over the taps.
  Value summed(const Value& windows) const {
    Shape axes;
    for (int axis = -c_.filter->shape.ndim(); axis < 0; ++axis) axes.push_back(axis);
    const Value terms = apply(marks_padding() ? Op::multiply_padded : Op::multiply,
                              {windows, detail::mirrored(c_.filter, {})});
    return fold(ir::Reducer::sum, terms, Reduced(c_.name, windows->shape, {axes}));
  }

private:
  bool marks_padding() const { return is_padded_ && is_inexact(c_.signal->type); }
  const Convolution& c_;
  detail::Margins margins_;
  bool is_padded_ = false;
};

} // namespace

Shape Convolution::result_shape() const {
  Shape shape = signal->shape;
  for (const Stretch& s : stretches) shape[s.axis] = s.count;
  return shape;
}

Value convolve_directly(const Convolution& c) {
  Shape shape = c.result_shape();
  IndexMap sliding = IndexMap::identity(shape);
  for (const Stretch& s : c.stretches) {
    if (s.taps > 1) sliding.add(s.axis, shape.ndim(), 1);
    shape.push_back(s.taps);
  }
  require_valid(c.name, shape);
  const Windows windows(c);
  return windows.summed(graph::view(windows.padded(), sliding, shape));
}

Value convolve_directly_at(const Convolution& c, std::span<const Value> places) {
  const Shape& taps = c.filter->shape;
  const int batch_rank = count_of(places) - taps.ndim();
  std::vector<Pick> picks;
  for (int axis = 0; axis < count_of(places); ++axis) {
    const Value start = with_trailing_axes(places[axis], taps.ndim());
    picks.push_back({axis, axis < batch_rank
                               ? start
                               : start + positions(taps, axis - batch_rank, start->device)});
  }
  const Windows windows(c);
  return windows.summed(gathered(windows.padded(), picks, 0));
}

} // namespace afx::lower
