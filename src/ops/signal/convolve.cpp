#include "graph/composite.hpp"
#include "ops/compose.hpp"
#include "support/text.hpp"

#include <afx/ops/view.hpp>
#include <afx/signal/convolve.hpp>

namespace afx {

using namespace ops;

namespace {

using Stretch = composite::Convolve::Stretch;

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

} // namespace

Value detail::filtered(Value x, Value filter, bool correlates, ConvolveMode mode,
                       ConvolveMethod method) {
  const char* name = correlates ? "correlate" : "convolve";
  graph::require_same_device(name, x->device, filter->device);
  const std::vector<Stretch> stretches = stretches_of(name, x->shape, filter->shape, mode);
  const DType type = promote(x->type, filter->type);
  filter = widened(ops::cast(std::move(filter), type));
  if (correlates) filter = mirrored(conjugated(filter), {});

  const bool is_rounded = !is_inexact(type) && method == ConvolveMethod::fft;
  if (!is_inexact(type) && !is_rounded) method = ConvolveMethod::direct;
  graph::ArrayType sums{is_rounded ? DType::float64 : filter->type, x->shape};
  for (const Stretch& s : stretches) sums.shape[s.axis] = s.count;
  require_valid(name, sums.shape);
  Value result = graph::record(composite::Convolve{name, stretches, method},
                               {widened(ops::cast(std::move(x), type)), std::move(filter)}, sums);
  if (is_rounded) result = ops::cast(ops::apply(Op::round, {result}), DType::int64);
  return graph::sealed(ops::cast(std::move(result), type));
}

} // namespace afx
