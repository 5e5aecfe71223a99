#include "graph/inherit.hpp"
#include "ops/compose.hpp"
#include "support/number.hpp"

#include <afx/ops/special.hpp>

#include <cfloat>
#include <numbers>

namespace afx {

using namespace ops;

namespace {

/// Near zero it is the series, whose derivatives do not cancel.
Value cardinal_sine(const Value& x) {
  const Value y = x * std::numbers::pi;
  const Value y2 = y * y;
  Value series = 1 - y2 / 110;
  for (const int divisor : {72, 42, 20, 6}) series = 1 - y2 / divisor * series;
  return where(abs(y) < 0.1, series, sin(y) / y);
}

Value binary_exponent(const Value& x) { return where(isfinite(x) & (x != 0), exponent(x) + 1, 0); }

/// Of an array that is floating or complex, and not of a half type.
Value composed_function(detail::Composed function, const Value& x) {
  using enum detail::Composed;
  constexpr double degree = std::numbers::pi / 180;
  switch (function) {
  case angle: return apply(Op::atan2, {imaginary_part(x), real_part(x)});
  case deg2rad: return x * degree;
  case rad2deg: return x * (1 / degree);
  case rsqrt: return 1 / sqrt(x);
  case sinc: return cardinal_sine(x);
  case mantissa: return scalbn(x, 0 - afx::binary_exponent(x));
  case binary_exponent: return afx::binary_exponent(x);
  default: {
    const Value rest = where(isinf(x), 0, x - apply(Op::trunc, {x}));
    // A difference of equal values is +0, and subtracting it from -0 keeps the sign.
    return where(apply(Op::signbit, {x}), (0 - rest) * -1, rest);
  }
  }
}

double greatest_finite(DType type) {
  if (type == DType::float16) return 65504;
  if (type == DType::bfloat16) return 0x1.FEp127;
  return type == DType::float32 ? FLT_MAX : DBL_MAX;
}

} // namespace

Value detail::composed(Composed function, const Value& x) {
  DType type = function == Composed::sinc ? mean_type(x->type) : inexact_type(x->type);
  const Value result = composed_function(function, widened(ops::cast(x, type)));
  if (function == Composed::angle) type = real_type(type);
  return graph::sealed(
      ops::cast(result, function == Composed::binary_exponent ? DType::int32 : type));
}

Value detail::times_power_of_two(const Value& x, const Source& power) {
  const DType type = inexact_type(x->type);
  const Value wide = widened(ops::cast(x, type));
  return graph::sealed(ops::cast(
      ops::scalbn(wide, ops::cast(as_array(power, power.type(), x->device), wide->type)), type));
}

Value detail::extreme_of_numbers(Op op, const Source& x, const Source& y) {
  const Value plain = ops::apply(op, {x, y});
  if (!is_inexact(plain->type)) return graph::sealed(plain);
  const Value a = ops::cast(as_array(x, plain->type, plain->device), plain->type);
  const Value b = ops::cast(as_array(y, plain->type, plain->device), plain->type);
  return graph::sealed(ops::where(ops::isnan(a), b, ops::where(ops::isnan(b), a, plain)));
}

Value detail::with_finite_values(const Value& x, double nan, std::optional<double> posinf,
                                 std::optional<double> neginf) {
  if (!is_inexact(x->type)) return x;
  if (is_complex(x->type))
    return joined_parts(x->type, with_finite_values(real_part(x), nan, posinf, neginf),
                        with_finite_values(imaginary_part(x), nan, posinf, neginf));
  const auto number = [&](double value) { return cast_number(value, x->type); };
  const double greatest = greatest_finite(x->type);
  const Value stand_in =
      ops::where(x > 0, number(posinf.value_or(greatest)), number(neginf.value_or(-greatest)));
  return graph::sealed(ops::where(ops::isnan(x), number(nan),
                                  ops::where(ops::isinf(x), ops::cast(stand_in, x->type), x)));
}

Value detail::joined_parts(DType type, const Source& real, const Source& imaginary) {
  const Device device = (real.is_plain() ? imaginary : real).value->device;
  const auto part = [&](const Source& given) {
    return ops::cast(as_array(given, type, device), type);
  };
  return graph::sealed(ops::apply(Op::join_parts, {part(real), part(imaginary)}));
}

Value detail::are_equal(const Value& x, const Value& y, bool equal_nan) {
  graph::require_same_device("array_equal", x->device, y->device);
  if (x->shape != y->shape) return graph::inheriting(graph::constant(false, {}, x->device), {x, y});
  return reduced(Reduction::all, equal_nan ? (x == y) | (ops::isnan(x) & ops::isnan(y)) : x == y,
                 {});
}

} // namespace afx
