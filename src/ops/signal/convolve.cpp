#include "ops/compose.hpp"
#include "runtime/options.hpp"

#include <afx/ops/join.hpp>
#include <afx/signal/convolve.hpp>
#include <afx/signal/fft.hpp>

#include <algorithm>

namespace afx {

using namespace ops;

namespace {

/// Past this, transforms are faster.
int64_t most_direct_taps(const Value& filter) {
  if (!runtime::plans_for_gpu(filter->device)) return 100;
  return squeezed(filter->shape).ndim() == 2 && !is_complex(filter->type) ? 512 : 256;
}

/// The part of a full convolution that is wanted, along one axis of the signal.
struct Stretch {
  int axis;
  int64_t length;
  int64_t taps;
  int64_t first;
  int64_t count;
};

std::vector<Stretch> stretches_of(const char* name, const Shape& signal, const Shape& filter,
                                  ConvolveMode mode) {
  const auto refuse = [&](const char* cause) {
    fail<ShapeError>("{}: shapes {} and {}: {}", name, text(signal), text(filter), cause);
  };
  if (filter.ndim() == 0 || filter.ndim() > signal.ndim())
    refuse("the filter must have at least one axis, and no more than the signal");

  std::vector<Stretch> all;
  bool is_longer = false;
  bool is_shorter = false;
  for (int i = 0; i < filter.ndim(); ++i) {
    const int axis = signal.ndim() - filter.ndim() + i;
    const int64_t n = signal[axis];
    const int64_t k = filter[i];
    if (n == 0 || k == 0) refuse("neither may be empty along the filter's axes");
    is_longer = is_longer || k > n;
    is_shorter = is_shorter || k < n;
    if (mode == ConvolveMode::full) all.push_back({axis, n, k, 0, n + k - 1});
    else if (mode == ConvolveMode::same) all.push_back({axis, n, k, (k - 1) / 2, n});
    else all.push_back({axis, n, k, std::min(n, k) - 1, std::abs(n - k) + 1});
  }
  if (mode == ConvolveMode::valid && is_longer && is_shorter)
    refuse("for the valid mode, one must cover the other");
  return all;
}

/// A reduction over a view of sliding windows, which fuses like any other.
Value directly(const char* name, Value x, const Value& filter, std::span<const Stretch> stretches) {
  detail::Margins margins(0);
  margins.axes.resize(x->shape.ndim(), {0, 0});
  Shape shape = x->shape;
  for (const Stretch& s : stretches) {
    margins.axes[s.axis] = {s.taps - 1 - s.first, s.first + s.count - s.length};
    shape[s.axis] = s.count;
  }
  IndexMap window = IndexMap::identity(shape);
  Shape taps;
  bool is_padded = false;
  for (const Stretch& s : stretches) {
    if (s.taps > 1) window.add(s.axis, shape.ndim(), 1);
    taps.push_back(shape.ndim());
    shape.push_back(s.taps);
    is_padded = is_padded || s.count + s.taps - 1 > s.length;
  }
  require_valid(name, shape);
  if (is_padded) x = detail::padded(std::move(x), margins, false);
  Value terms = graph::view(std::move(x), window, shape) * detail::mirrored(filter, {});
  return fold(ir::Reducer::sum, std::move(terms), Reduced(name, shape, {taps}));
}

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

Value by_spectra(const char* name, Value x, Value filter, std::span<const Stretch> stretches) {
  // What wraps round may spoil the positions that are not wanted.
  Shape lengths;
  for (const Stretch& s : stretches)
    lengths.push_back(fast_length(std::max(s.length + s.taps - 1 - s.first, s.first + s.count)));
  detail::Fourier how{name, detail::any_rank, false, !is_complex(x->type), lengths};
  Value product = fourier_transform(std::move(x), how) * fourier_transform(std::move(filter), how);
  how.is_inverse = how.is_hermitian = true;
  Value result = fourier_transform(std::move(product), how);
  for (const Stretch& s : stretches) result = narrowed(std::move(result), s.axis, s.first, s.count);
  return result;
}

} // namespace

Value detail::filtered(Value x, Value filter, bool correlates, ConvolveMode mode,
                       ConvolveMethod method) {
  const char* name = correlates ? "correlate" : "convolve";
  graph::require_same_device(name, x->device, filter->device);
  const std::vector<Stretch> stretches = stretches_of(name, x->shape, filter->shape, mode);
  const DType type = promote(x->type, filter->type);
  x = widened(ops::cast(std::move(x), type));
  filter = widened(ops::cast(std::move(filter), type));
  if (correlates) filter = mirrored(conjugated(filter), {});

  // Where there are few results, as between two like signals, the direct way is still the shorter.
  int64_t results = 1;
  for (const Stretch& s : stretches) results *= s.count;
  const bool is_small = filter->size() <= most_direct_taps(filter) || results <= 16;
  if (method == ConvolveMethod::direct ||
      (method == ConvolveMethod::automatic && (is_small || !is_inexact(type))))
    return graph::sealed(ops::cast(directly(name, std::move(x), filter, stretches), type));

  Value result = by_spectra(name, std::move(x), std::move(filter), stretches);
  if (!is_inexact(type)) result = ops::cast(ops::apply(Op::round, {result}), DType::int64);
  return graph::sealed(ops::cast(std::move(result), type));
}

} // namespace afx
