#include "ops/compose.hpp"
#include "prelude/ops.hpp"
#include "runtime/lock.hpp"

#include <afx/ops/random.hpp>

#include <cmath>
#include <numbers>

namespace afx {
namespace {

using graph::apply;
using graph::Value;

Rng& global_stream() {
  static Rng stream;
  return stream;
}

/// `bits` bits of each word from bit `first` up, as a fraction in [0, 1).
Value fraction(const Value& words, int first, int bits, DType type) {
  Value field = apply(Op::bitwise_right_shift,
                      {apply(Op::bitwise_left_shift, {words, 64 - first - bits}), 64 - bits});
  field = graph::cast(std::move(field), bits < 32 ? DType::int32 : DType::int64);
  return apply(Op::multiply, {graph::cast(std::move(field), type), std::ldexp(1.0, -bits)});
}

Value real_uniform(DType type, const Shape& shape, detail::Stream stream) {
  // No more bits than the type holds, so that nothing rounds up to 1.
  const int bits = type == DType::float64   ? 53
                   : type == DType::float32 ? 24
                   : type == DType::float16 ? 11
                                            : 8;
  return graph::cast(
      fraction(random_words(shape, stream), 64 - bits, bits, promote(type, DType::float32)), type);
}

/// The Box-Muller transform.
Value real_normal(DType type, const Shape& shape, detail::Stream stream) {
  const DType wide = promote(type, DType::float32);
  const bool is_double = wide == DType::float64;
  const Value words = random_words(shape, stream);
  const int bits = is_double ? 53 : 31;
  const Value positive =
      apply(Op::add, {fraction(words, 64 - bits, bits, wide), std::ldexp(1.0, -bits)});
  const Value turn = is_double ? real_uniform(wide, shape, stream) : fraction(words, 0, 24, wide);
  const Value radius = apply(Op::sqrt, {apply(Op::multiply, {apply(Op::log, {positive}), -2})});
  const Value cosine = apply(Op::cos, {apply(Op::multiply, {turn, 2 * std::numbers::pi})});
  return graph::cast(apply(Op::multiply, {radius, cosine}), type);
}

template <class Draw> Value draw_parts(DType type, double scale, Draw draw) {
  Value real = draw(real_type(type));
  if (!is_complex(type)) return graph::sealed(std::move(real));
  const Value imaginary =
      apply(Op::multiply, {draw(real_type(type)), std::complex<double>(0, scale)});
  return graph::sealed(apply(Op::add, {apply(Op::multiply, {real, scale}), imaginary}));
}

} // namespace

Rng Rng::split() {
  constexpr std::uint64_t other_stream =
      0x9E3779B97F4A7C15; // Keys must not be the stream's own output.
  return Rng(prelude::philox(key_ ^ other_stream, counter_++));
}

void seed(std::uint64_t seed) {
  const runtime::Lock lock;
  global_stream() = Rng(seed);
}

Value detail::random_words(const Shape& shape, Stream stream) {
  require_valid("random", shape);
  const runtime::Lock lock;
  Rng& rng = stream.rng != nullptr ? *stream.rng : global_stream();
  const Value index = graph::cast(graph::iota(shape, default_device()), DType::uint64);
  const std::uint64_t first = std::exchange(rng.counter_, rng.counter_ + shape.elements());
  return graph::apply(Op::philox, {rng.key_, graph::apply(Op::add, {index, first})});
}

Value detail::uniform(DType type, const Shape& shape, Stream stream) {
  return draw_parts(type, 1, [&](DType part) { return real_uniform(part, shape, stream); });
}

Value detail::normal(DType type, const Shape& shape, Stream stream) {
  return draw_parts(type, std::numbers::sqrt2 / 2,
                    [&](DType part) { return real_normal(part, shape, stream); });
}

} // namespace afx
