#include "graph/inherit.hpp"
#include "lower/routes.hpp"
#include "ops/gather.hpp"
#include "ops/scaling.hpp"
#include "support/float_mode.hpp"
#include "support/number.hpp"

#include <afx/ops/join.hpp>
#include <afx/signal/fft.hpp>

#include <algorithm>
#include <cfloat>
#include <climits>
#include <cmath>

namespace afx::lower {

namespace {

using Line = composite::Fourier::Line;
using Lines = std::vector<Line>;

/// A real signal has no part in what is not Hermitian in the first plane of its spectrum, or in the
/// last of an even length. NumPy ignores such a part, but cuFFT may not.
Value made_hermitian(const Value& x, std::span<const Line> lines) {
  const auto [axis, length] = lines.back();
  const Value at =
      with_trailing_axes(counting(x->shape[axis], x->device), x->shape.ndim() - 1 - axis);
  const int64_t last = length % 2 == 0 ? length / 2 : 0;
  if (lines.size() == 1) return where((at == 0) | (at == last), apply(Op::real, {x}), x);

  Value result = x;
  for (const int64_t position : last == 0 ? Shape(0) : Shape(0, last)) {
    const Value plane = narrowed(x, axis, position, 1);
    Value mirror = plane;
    for (const Line& line : lines.first(lines.size() - 1)) {
      const Value index = counting(line.length, x->device);
      mirror =
          gathered(std::move(mirror), line.axis, where(index == 0, index, line.length - index));
    }
    result = where(at == position, plane * 0.5 + conjugated(mirror) * 0.5, result);
  }
  return result;
}

/// One library call, on lines that are longer than 1.
Value transformed(Value x, std::span<const Line> lines, bool is_inverse, bool is_real) {
  ir::Fft call{.precision = real_type(x->type), .is_inverse = is_inverse, .is_real = is_real};
  const int rank = x->shape.ndim();
  Shape result = x->shape;
  Shape own;
  for (const auto [axis, length] : lines) {
    call.lengths[call.rank++] = length;
    own.push_back(axis);
  }
  if (is_real)
    result[lines.back().axis] = (is_inverse ? call.signal() : call.spectrum())[call.rank - 1];
  Shape others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::count(own.begin(), own.end(), axis) > 0) continue;
    others.push_back(axis);
    call.batch *= x->shape[axis];
  }

  const auto is_in_place = [&](const Shape& order) {
    std::vector<int64_t> moved(order.begin(), order.end());
    std::erase_if(moved, [&](int64_t axis) { return x->shape[static_cast<int>(axis)] == 1; });
    return std::is_sorted(moved.begin(), moved.end());
  };
  call.is_interleaved = call.batch > 1 && is_in_place(joined(own, others));
  const Shape order = call.is_interleaved ? joined(own, others) : joined(others, own);
  const DType type = call.destroys_input() ? call.precision : complex_type(call.precision);
  if (is_in_place(order)) return graph::operation(prim::Fft{call}, type, result, {std::move(x)});

  Shape shape = order;
  Shape back = order;
  for (int i = 0; i < rank; ++i) {
    shape[i] = result[static_cast<int>(order[i])];
    back[static_cast<int>(order[i])] = i;
  }
  return detail::permuted(
      graph::operation(prim::Fft{call}, type, shape, {detail::permuted(std::move(x), order)}),
      back);
}

/// Each part on its own, so that an infinite one does not make a NaN of the other.
Value scaled(const Value& x, const Value& factor) {
  if (!is_complex(x->type)) return x * factor;
  return apply(Op::join_parts,
               {cast(apply(Op::real, {x}) * factor, x->type), apply(Op::imag, {x}) * factor});
}

/// The division by the number of points, or by its root. It follows the transform, where small
/// values keep their digits. Lines whose sums might overflow where their results do not are scaled
/// down before it too. With no division, that takes a large prime factor, which is a convolution.
class Normalization {
public:
  explicit Normalization(const composite::Fourier& how) {
    for (const Line& line : how.lines) {
      points_ *= static_cast<double>(line.length);
      axes_.push_back(line.axis);
      is_needed_ = is_needed_ || !composite::has_small_factors(line.length);
    }
    if (how.norm == FftNorm::ortho) scale_ = 1 / std::sqrt(points_);
    else if (how.is_inverse == (how.norm == FftNorm::backward)) scale_ = 1 / points_;
    is_needed_ = is_needed_ || scale_ != 1;
  }

  Value before(const Value& x) {
    if (!is_needed_) return x;
    const DType real = real_type(x->type);
    const double room = std::exp2(std::ceil(std::log2(points_)) + 2);
    const Value greatest =
        fold(ir::Reducer::max, larger_part(x), Reduced("", x->shape, {axes_, true}));
    const Value is_large = greatest > (real == DType::float32 ? FLT_MAX : DBL_MAX) / room;
    last_ = cast(where(is_large, scale_ * room, scale_), real);
    return scaled(x, cast(where(is_large, 1 / room, 1.0), real));
  }

  Value after(const Value& y) const { return is_needed_ ? scaled(y, last_) : y; }

private:
  Shape axes_;
  double points_ = 1;
  double scale_ = 1;
  bool is_needed_ = false;
  Value last_;
};

/// cuFFT has no real transform for some long lengths that it has a complex one for.
bool needs_complex_transform(const Line& line, Device device) {
  return !device.is_cpu() && line.length > 1 << 24 && !composite::has_small_factors(line.length);
}

/// A real transform, or its inverse, through a complex one.
Value as_complex_transform(Value x, composite::Fourier how) {
  const auto [axis, length] = how.lines.back();
  how.is_real = false;
  std::ranges::sort(how.lines, {}, &Line::axis);
  if (!how.is_inverse) return narrowed(route(how, {std::move(x)}), axis, 0, length / 2 + 1);
  // The frequencies that are left out would add as much to the real part as their mirror images.
  const Value at = positions(x->shape, axis, x->device);
  x = where(at * 2 > length, 0, where((at == 0) | (at * 2 == length), x * 0.5, x));
  return apply(Op::real, {route(how, {std::move(x)})}) * 2;
}

} // namespace

Value route(const composite::Fourier& how, const Inputs& inputs) {
  Value x = inputs[0];
  Lines lines = how.lines;
  Normalization normalization(how);
  const DType complex = detail::spectrum_type(x->type);
  const DType type = how.is_real && how.is_inverse ? real_type(complex) : complex;
  const Shape signal = how.signal(x->shape);
  const Shape spectrum = how.spectrum(x->shape);
  if (signal.elements() == 0)
    return graph::inheriting(zeros(type, how.is_inverse ? signal : spectrum, x->device), {x});

  if (how.is_real && needs_complex_transform(lines.back(), x->device))
    return graph::sealed(as_complex_transform(cast(std::move(x), complex), how));

  // A line of one point is its own transform.
  const bool is_real = how.is_real && lines.back().length > 1;
  std::erase_if(lines, [](Line line) { return line.length == 1; });
  x = resized(cast(std::move(x), is_real && !how.is_inverse ? real_type(complex) : complex),
              how.is_inverse ? spectrum : signal);

  x = normalization.before(x);

  // The last line comes first on the way to the spectrum, and last on the way back.
  std::vector<std::span<const Line>> calls;
  for (std::span<const Line> rest = lines; !rest.empty();
       rest = rest.first(rest.size() - calls.back().size()))
    calls.push_back(rest.last(std::min<std::size_t>(rest.size(), ir::Fft::max_rank)));
  if (how.is_inverse) std::reverse(calls.begin(), calls.end());
  for (const auto& part : calls) {
    const bool has_real_line = is_real && &part.back() == &lines.back();
    if (has_real_line && how.is_inverse && !how.is_hermitian) x = made_hermitian(x, part);
    x = transformed(std::move(x), part, how.is_inverse, has_real_line);
  }
  x = normalization.after(x);
  return graph::sealed(x->type == type ? std::move(x) : apply(Op::real, {x}));
}

} // namespace afx::lower
