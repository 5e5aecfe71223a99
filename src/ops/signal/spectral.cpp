#include "graph/composite.hpp"
#include "ops/gather.hpp"
#include "ops/windows.hpp"

#include <afx/ops/special.hpp>
#include <afx/signal/spectral.hpp>

#include <cmath>
#include <numbers>

namespace afx {

using namespace ops;

namespace {

Value real_transform(const char* name, Value x, bool is_inverse, int axis, int64_t length) {
  return fourier_transform(std::move(x), detail::Fourier{name, 1, is_inverse, true, length, axis});
}

/// It is the Fourier transform of the signal and its mirror image, turned by half a sample.
Value cosine_along(const Value& x, int axis, const detail::Fourier& how) {
  const int64_t n = x->shape[axis];
  if (n == 0) fail<ValueError>("{}: axis {} of shape {} is empty", how.name, axis, text(x->shape));
  const auto period = static_cast<double>(2 * n);
  const Value k = cast(positions(x->shape, axis, x->device), DType::float64);
  const Value scale =
      how.norm == FftNorm::ortho
          ? sqrt(where(k == 0, 0.5, 1.0) / period)
          : as_array(how.norm == FftNorm::forward ? 1 / period : 1, k->type, x->device);
  const Value turn = k * (std::numbers::pi / period);
  const auto factor = [&](const Value& size) {
    return detail::joined_parts(complex_type(x->type), size * cos(turn), size * sin(turn));
  };
  if (how.is_inverse)
    return narrowed(real_transform(how.name, x * factor(1 / scale), true, axis, 2 * n), axis, 0, n);
  const Value spectrum = narrowed(real_transform(how.name, x, false, axis, 2 * n), axis, 0, n);
  return real_part(spectrum * conjugated(factor(2 * scale)));
}

struct Framing {
  Framing(const char* name, const Segments& given, DType type, Device device)
      : length(given.nperseg), hop(length - given.noverlap.value_or(length / 2)),
        transformed(given.nfft.value_or(length)), window(given.window.value) {
    if (length < 1 || hop < 1 || hop > length || transformed < length)
      fail<ValueError>("{}: nperseg = {}, noverlap = {} and nfft = {} are not 0 <= noverlap < "
                       "nperseg <= nfft",
                       name, length, length - hop, transformed);
    require_valid(name, transformed);
    if (window.get() == nullptr)
      window =
          narrowed(detail::cosine_window(type, length > 1 ? length + 1 : 1, {0.5, 0.5, 0}, device),
                   0, 0, length);
    if (window->shape != Shape(length) || is_complex(window->type))
      fail<ShapeError>("{}: the window has shape {}, and is not {} real numbers; set nperseg", name,
                       text(window->shape), length);
    window = cast(std::move(window), type);
  }

  /// Each of the last two axes' rows is added at its place.
  Value overlapped(const Value& segments) const {
    const int axis = segments->shape.ndim() - 2;
    const int64_t count = segments->shape[axis];
    const Value places =
        graph::iota({count, 1}, segments->device) * hop + graph::iota(length, segments->device);
    const Shape shape = joined(batch_of(segments->shape), length + (count - 1) * hop);
    return graph::record(composite::ScatterAdd{axis},
                         {zeros(segments->type, shape, segments->device), places, segments},
                         {segments->type, shape});
  }

  int64_t length;
  int64_t hop;
  int64_t transformed;
  Value window;
};

} // namespace

Value detail::cosine_window(DType type, int64_t length, std::array<double, 3> a, Device device) {
  length = std::max<int64_t>(length, 0);
  require_valid("window", length);
  if (length <= 1) return ops::zeros(type, length, device) + 1;
  // From the middle, so that it is exactly symmetric.
  const Value t = ops::cast(2 * graph::iota(length, device) - (length - 1), DType::float64) *
                  (std::numbers::pi / static_cast<double>(length - 1));
  return graph::sealed(ops::cast(a[0] + a[1] * ops::cos(t) + a[2] * ops::cos(2 * t), type));
}

Value detail::cosine_transform(const Value& x, const Fourier& how) {
  if (is_complex(x->type))
    return joined_parts(x->type, cosine_transform(real_part(x), how),
                        cosine_transform(imaginary_part(x), how));
  const Shape axes = how.axes.value_or(Shape(-1));
  const Reduced distinct(how.name, x->shape, {axes});
  Value result = ops::cast(x, real_type(spectrum_type(x->type)));
  for (const int64_t axis : axes)
    result = cosine_along(result, checked_axis(how.name, axis, x->shape), how);
  return graph::sealed(std::move(result));
}

Value detail::short_time_spectra(const Value& x, const Segments& segments) {
  const int axis = checked_axis("stft", -1, x->shape);
  if (x->shape[axis] == 0) fail<ValueError>("stft: shape {} has no samples", text(x->shape));
  const DType type = real_type(spectrum_type(x->type));
  const Framing framing("stft", segments, type, x->device);
  const int64_t margin = framing.length / 2;
  const int64_t beyond = x->shape[axis] + 2 * margin - framing.length;
  const int64_t filling = ceil_div(beyond, framing.hop) * framing.hop - beyond;
  const Value frames =
      slid("stft", with_margins(ops::cast(x, type), axis, margin, margin + filling),
           std::array{Window{axis, framing.length, framing.hop}});
  const Value weights = framing.window / fold_all(ir::Reducer::sum, framing.window);
  return transposed(real_transform("stft", frames * weights, false, axis + 1, framing.transformed),
                    false);
}

Value detail::signal_of_spectra(const Value& spectra, const Segments& segments) {
  const DType type = real_type(spectrum_type(spectra->type));
  const Framing framing("istft", segments, type, spectra->device);
  const int last = spectra->shape.ndim() - 1;
  if (last < 1 || spectra->shape[last - 1] != framing.transformed / 2 + 1 ||
      spectra->shape[last] == 0)
    fail<ShapeError>("istft: shape {} does not end in {} frequencies and some times; pass the "
                     "Segments that stft had",
                     text(spectra->shape), framing.transformed / 2 + 1);
  const Value frames =
      narrowed(real_transform("istft", transposed(spectra, false), true, last, framing.transformed),
               last, 0, framing.length);
  const Value& window = framing.window;
  const Value total = framing.overlapped(frames * (window * fold_all(ir::Reducer::sum, window)));
  const Value weight =
      framing.overlapped(broadcasted(window * window, {spectra->shape[last], framing.length}));
  const int64_t margin = framing.length / 2;
  const int64_t count = weight->size() - 2 * margin;
  const Value inner = narrowed(weight, 0, margin, count);
  return graph::sealed(
      fails_if<ValueError>(narrowed(total, last - 1, margin, count) / inner,
                           inner <= 1e-10 * fold_all(ir::Reducer::max, weight),
                           "istft: the windows leave some samples out; raise noverlap"));
}

} // namespace afx
