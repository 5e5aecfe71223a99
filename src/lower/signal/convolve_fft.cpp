// Convolution by overlap-save. A long signal is cut into overlapping tiles, which are transformed
// as a batch. That is faster than one large transform, and keeps each tile's errors to itself.

#include "lower/signal/convolution.hpp"
#include "ops/scaling.hpp"

#include <afx/ops/join.hpp>
#include <afx/signal/fft.hpp>

#include <bit>
#include <cfloat>
#include <cmath>

namespace afx::lower {
namespace {

/// The least length from `least` up that has no prime factor above 7.
int64_t fast_length(int64_t least) {
  int64_t best = 2 * least;
  for (int64_t a = 1; a < best; a *= 7)
    for (int64_t b = a; b < best; b *= 5)
      for (int64_t c = b; c < best; c *= 3) {
        int64_t length = c;
        while (length < least) length *= 2;
        best = std::min(best, length);
      }
  return best;
}

/// How one axis is cut.
struct AxisTiling {
  AxisTiling(const Stretch& s, int64_t least_length) {
    // What wraps round may spoil the positions that are not wanted.
    const int64_t whole = std::max(s.length + s.taps - 1 - s.first, s.first + s.count);
    length = static_cast<int64_t>(std::bit_ceil<std::uint64_t>(std::max(8 * s.taps, least_length)));
    if (whole <= 4 * length) {
      length = fast_length(std::max(whole, s.taps));
      first = s.first;
      step = s.count;
    } else {
      first = s.taps - 1;
      step = length - first;
    }
    tiles = ceil_div(s.count, step);
  }

  int64_t length; ///< Of a tile.
  int64_t first;  ///< Its first result that is wanted.
  int64_t step;   ///< The results that it gives.
  int64_t tiles;
};

/// An array of tiles has the signal's batch axes, one for each axis that is cut, and then a tile's.
class Tiling {
public:
  explicit Tiling(const Convolution& c) : c_(c) {
    const int64_t least_length = squeezed(c.filter->shape).ndim() > 1 ? 64 : 2048;
    for (const Stretch& s : c.stretches) {
      axes_.emplace_back(s, least_length);
      lengths_.push_back(axes_.back().length);
    }
  }

  double points() const { return static_cast<double>(lengths_.elements()); }

  Value tiles_of_signal() const {
    detail::Margins margins(0);
    margins.axes.resize(c_.signal->shape.ndim(), {0, 0});
    Shape shape = std::span(c_.signal->shape.begin(), c_.stretches.front().axis);
    IndexMap map = IndexMap::identity(shape);
    for (int i = 0; i < count_of(axes_); ++i) {
      const Stretch& s = c_.stretches[i];
      const AxisTiling& cut = axes_[i];
      const int64_t before = cut.first - s.first;
      const int64_t after = (cut.tiles - 1) * cut.step + cut.length - before - s.length;
      margins.axes[s.axis] = {before, after};
      if (cut.tiles == 1) continue;
      map.add(s.axis, shape.ndim(), cut.step);
      shape.push_back(cut.tiles);
    }
    for (const Stretch& s : c_.stretches) {
      const int64_t length = axes_[s.axis - c_.stretches.front().axis].length;
      if (length > 1) map.add(s.axis, shape.ndim(), 1);
      shape.push_back(length);
    }
    require_valid(c_.name, shape);
    return graph::view(detail::padded(c_.signal, margins, false), map, shape);
  }

  /// The circular convolution of each tile, times points().
  Value filtered(Value tiles, Value filter) const {
    detail::Fourier how{c_.name, detail::any_rank, false, !is_complex(tiles->type), lengths_};
    const Value response = fourier_transform(std::move(filter), how);
    Value product = fourier_transform(std::move(tiles), how) * response;
    how.is_inverse = how.is_hermitian = true;
    how.norm = FftNorm::forward;
    return fourier_transform(std::move(product), how);
  }

  /// The wanted results of the tiles, side by side.
  Value assembled(Value tiles) const {
    const int batch_rank = c_.stretches.front().axis;
    Shape interleaved = std::span(tiles->shape.begin(), batch_rank);
    Shape joined = interleaved;
    IndexMap map = IndexMap::identity(interleaved);
    int tile_axis = batch_rank;
    int inner_axis = tiles->shape.ndim() - count_of(axes_);
    for (const AxisTiling& cut : axes_) {
      if (cut.tiles > 1) {
        map.add(tile_axis++, interleaved.ndim(), 1);
        interleaved.push_back(cut.tiles);
      }
      if (cut.step > 1) map.add(inner_axis, interleaved.ndim(), 1);
      map.add(inner_axis++, IndexMap::constant, cut.first);
      interleaved.push_back(cut.step);
      joined.push_back(cut.tiles * cut.step);
    }
    Value result = graph::reshape(graph::view(std::move(tiles), map, interleaved), joined);
    for (const Stretch& s : c_.stretches) result = narrowed(std::move(result), s.axis, 0, s.count);
    return result;
  }

private:
  const Convolution& c_;
  std::vector<AxisTiling> axes_;
  Shape lengths_;
};

} // namespace

Value convolve_by_fft(const Convolution& c) {
  const Tiling tiling(c);
  return tiling.assembled(tiling.filtered(tiling.tiles_of_signal(), c.filter) / tiling.points());
}

/// The error of a direct sum follows the sum of the magnitudes of its terms. That of a transform is
/// a few roundings of the greatest such sum in the tile. So the magnitudes are convolved too, and a
/// result is sure if its own sum is not too far below the greatest.
Value convolve_by_fft_where_sure(const Convolution& c) {
  const Tiling tiling(c);
  const int rank = c.filter->shape.ndim();
  const auto [filter, power] = rescaled(c.filter, rank, near_one);
  const Value tiles = tiling.tiles_of_signal();
  const Value results = tiling.filtered(tiles, filter);
  const Value sizes = tiling.filtered(larger_part(tiles), larger_part(filter));
  const Value greatest = greatest_along(sizes, rank);

  // A direct sum of k terms may err by k roundings, and long ones seldom by more than 32 sqrt(k).
  const auto taps = static_cast<double>(c.filter->size());
  const double spare = sizes->type == real_type(c.precision) ? 1 : DBL_EPSILON / FLT_EPSILON;
  const double least_share = spare * 4 / std::min(taps, 32 * std::sqrt(taps));
  const double underflow =
      (sizes->type == DType::float32 ? FLT_MIN : DBL_MIN) * 4 * tiling.points();
  const Value least = where(greatest == 0, 0, maximum(greatest * least_share, underflow));
  const Value is_sure = (sizes >= least) & isfinite(least) & isfinite(results);
  return tiling.assembled(where(is_sure, unscaled(results / tiling.points(), power), NAN));
}

} // namespace afx::lower
