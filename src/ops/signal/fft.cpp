#include "graph/composite.hpp"
#include "support/number.hpp"

#include <afx/ops/join.hpp>
#include <afx/signal/fft.hpp>

#include <algorithm>
#include <climits>

namespace afx {

using namespace ops;

namespace {

using Line = composite::Fourier::Line;
using Lines = std::vector<Line>;

/// In the order of their axes, but for a real one, which stays last.
Lines lines_to_transform(const detail::Fourier& how, const Shape& shape) {
  const int count = how.rank != detail::any_rank ? how.rank
                    : how.axes                   ? how.axes->ndim()
                                                 : how.lengths.value_or(shape).ndim();
  if (how.axes && how.axes->ndim() != count)
    fail<ValueError>("{}: it takes {} axes, and not {}", how.name, count, text(*how.axes));
  if (how.lengths && how.lengths->ndim() != count)
    fail<ValueError>("{}: it takes {} lengths, and not {}", how.name, count, text(*how.lengths));
  if (count == 0 || count > shape.ndim())
    fail<ShapeError>("{}: shape {} has too few axes", how.name, text(shape));
  const Reduced no_axis_twice(how.name, shape, {how.axes});

  Lines lines;
  for (int i = 0; i < count; ++i) {
    const int axis = checked_axis(how.name, how.axes ? (*how.axes)[i] : i - count, shape);
    const bool is_halved = how.is_real && how.is_inverse && i == count - 1;
    const int64_t length = how.lengths ? (*how.lengths)[i]
                           : is_halved ? 2 * (shape[axis] - 1)
                                       : shape[axis];
    if (length < 1 || length > INT_MAX)
      fail<ValueError>("{}: the length {} for axis {} of shape {} is not from 1 to 2^31 - 1",
                       how.name, length, axis, text(shape));
    if (length > 1 << 29 && !composite::has_small_factors(length))
      fail<ValueError>("{}: the length {} is past 2^29, where it may have no prime factor above 7",
                       how.name, length);
    lines.push_back({axis, length});
  }
  std::sort(lines.begin(), lines.end() - (how.is_real ? 1 : 0),
            [](Line a, Line b) { return a.axis < b.axis; });
  return lines;
}

} // namespace

Value detail::fourier_transform(Value x, const Fourier& how) {
  composite::Fourier call{how.name,       lines_to_transform(how, x->shape),
                          how.is_inverse, how.is_real,
                          how.norm,       how.is_hermitian};
  const DType complex = spectrum_type(x->type);
  require_valid(how.name, call.signal(x->shape));
  const graph::ArrayType result{how.is_real && how.is_inverse ? real_type(complex) : complex,
                                how.is_inverse ? call.signal(x->shape) : call.spectrum(x->shape)};
  return graph::record(std::move(call), {std::move(x)}, result);
}

Value detail::frequencies(DType type, std::int64_t length, double spacing, bool is_real) {
  const char* name = is_real ? "rfftfreq" : "fftfreq";
  if (length < 1) fail<ValueError>("{}: the length {} is not positive", name, length);
  if (spacing == 0) fail<ValueError>("{}: the spacing is zero", name);
  require_valid(name, length);
  Value cycles = graph::iota(is_real ? length / 2 + 1 : length, default_device());
  if (!is_real) cycles = ops::where(cycles <= (length - 1) / 2, cycles, cycles - length);
  return graph::sealed(ops::cast(cycles / static_cast<double>(length) / spacing, type));
}

Value detail::centred(Value x, const Over& over, bool is_inverse) {
  const AxisSet axes = Reduced(is_inverse ? "ifftshift" : "fftshift", x->shape, over).axes;
  for (int axis = 0; axis < x->shape.ndim(); ++axis)
    if (contains(axes, axis)) x = rolled(x, x->shape[axis] / (is_inverse ? -2 : 2), axis);
  return x;
}

} // namespace afx
