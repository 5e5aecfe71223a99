#include "graph/evaluate.hpp"
#include "lower/signal/convolution.hpp"
#include "ops/compose.hpp"
#include "ops/scatter.hpp"
#include "runtime/options.hpp"

#include <afx/ops/count.hpp>
#include <afx/ops/join.hpp>
#include <afx/signal/convolve.hpp>
#include <afx/signal/fft.hpp>

#include <algorithm>

namespace afx::lower {

namespace {

/// Past this, transforms are faster.
int64_t most_direct_taps(const Value& filter) {
  if (!runtime::plans_for_gpu(filter->device)) return 100;
  return squeezed(filter->shape).ndim() == 2 && !is_complex(filter->type) ? 512 : 256;
}

int64_t results_per_signal(const Convolution& c) {
  int64_t results = 1;
  for (const Stretch& s : c.stretches) results *= s.count;
  return results;
}

/// Where there are few results, as between two like signals, the direct way is still the shorter.
bool is_faster_directly(const Convolution& c) {
  return c.filter->size() <= most_direct_taps(c.filter) || results_per_signal(c) <= 16 ||
         c.signal->size() == 0;
}

/// `count` of the results from `start` on, along the filter's axis i. The samples and the taps that
/// none of those meets are left out.
Convolution part_of(Convolution c, int i, int64_t start, int64_t count) {
  Stretch& s = c.stretches[i];
  const int64_t first = s.first + start;
  const int64_t first_sample = std::max<int64_t>(first - s.taps + 1, 0);
  const int64_t first_tap = std::max<int64_t>(first - s.length + 1, 0);
  s = {s.axis, std::min(first + count, s.length) - first_sample,
       std::min(first + count, s.taps) - first_tap, first - first_sample - first_tap, count};
  c.signal = narrowed(c.signal, s.axis, first_sample, s.length);
  c.filter = narrowed(c.filter, i, first_tap, s.taps);
  return c;
}

Value by_best_route(const Convolution& c);

/// With zeros for the results whose windows hold only zeros. Counting those is exact in double.
Value with_silence(const Convolution& c, const Value& results) {
  Convolution counting = c;
  counting.signal = cast(c.signal != 0, DType::float64);
  counting.filter = graph::constant(1.0, c.filter->shape, c.filter->device);
  const Value is_silent = convolve_by_fft(counting) < 0.5;
  return where(is_silent & fold_all(ir::Reducer::min, isfinite(c.filter)), 0, results);
}

int64_t count_doubts(const Value& results) {
  graph::evaluate(results);
  return item_of<int64_t>(
      without_checks(fold_all(ir::Reducer::sum, cast(isnan(results), DType::int64))));
}

/// Keeps the results of transforms that are sure, and computes the rest again. Those lie where the
/// terms are far smaller than others nearby, or are not finite.
Value mended(const Convolution& c, Value results) {
  int64_t doubts = count_doubts(results);
  // The work of summing them directly, in multiplications for each point of a transform.
  const auto direct_work = [&] {
    return static_cast<double>(doubts) * static_cast<double>(c.filter->size()) /
           static_cast<double>(results->size() + c.filter->size() + 16 * kibibyte);
  };
  if (direct_work() > 128) {
    if (const DType wide = promote(results->type, DType::float64); wide != results->type) {
      Convolution exact = c;
      exact.signal = cast(c.signal, wide);
      exact.filter = cast(c.filter, wide);
      return cast(by_best_route(exact), results->type);
    }
    results = with_silence(c, results);
    doubts = count_doubts(results);
  }
  if (doubts == 0) return results;

  // Along an axis with many taps, each half of the results meets less of the operands, and so may
  // escape what dwarfs it.
  const auto longest = std::ranges::max_element(
      c.stretches, {}, [](const Stretch& s) { return std::min(s.taps, s.count); });
  if (direct_work() > 1024 && std::min(longest->taps, longest->count) > 1024) {
    const auto half = [&](int64_t start, int64_t count) {
      Value known = narrowed(results, longest->axis, start, count);
      if (holds_for_all(~isnan(known))) return known;
      return by_best_route(
          part_of(c, static_cast<int>(longest - c.stretches.begin()), start, count));
    };
    const int64_t middle = longest->count / 2;
    return detail::concatenated({half(0, middle), half(middle, longest->count - middle)},
                                longest->axis);
  }
  if (doubts > results->size() / 8) return convolve_directly(c);

  const std::vector<Value> places = detail::nonzero_indices(without_checks(isnan(results)));
  Value offsets = places[0];
  for (int axis = 1; axis < count_of(places); ++axis)
    offsets = offsets * results->shape[axis] + places[axis];
  return assigned_at(graph::copy(results), offsets, convolve_directly_at(c, places));
}

Value by_best_route(const Convolution& c) {
  return is_faster_directly(c) ? convolve_directly(c) : mended(c, convolve_by_fft_where_sure(c));
}

} // namespace

Value route(const composite::Convolve& call, const Inputs& inputs) {
  const Convolution c{call.name, inputs[0], inputs[1], call.stretches, inputs[1]->type};
  if (call.method == ConvolveMethod::fft) return convolve_by_fft(c);
  return call.method == ConvolveMethod::automatic ? by_best_route(c) : convolve_directly(c);
}

} // namespace afx::lower
