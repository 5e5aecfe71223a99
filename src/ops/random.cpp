#include "graph/observe.hpp"
#include "ops/gather.hpp"
#include "prelude/ops.hpp"
#include "runtime/lock.hpp"
#include "support/number.hpp"

#include <afx/ops/random.hpp>
#include <afx/ops/sort.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace afx {
namespace {

using namespace ops;

Rng& global_stream() {
  static Rng stream;
  return stream;
}

/// `bits` bits of each word from bit `first` up, as a fraction in [0, 1).
Value fraction(const Value& words, int first, int bits, DType type) {
  Value field = first == 0 ? words : words >> first;
  if (first + bits < 64) field = field & ((std::uint64_t{1} << bits) - 1);
  field = graph::cast(std::move(field), bits < 32 ? DType::int32 : DType::int64);
  return cast(std::move(field), type) * std::ldexp(1.0, -bits);
}

Value real_uniform(DType type, const Shape& shape, detail::Stream stream, Device device) {
  // No more bits than the type holds, so that nothing rounds up to 1.
  const int bits = type == DType::float64   ? 53
                   : type == DType::float32 ? 24
                   : type == DType::float16 ? 11
                                            : 8;
  return graph::cast(
      fraction(random_words(shape, stream, device), 64 - bits, bits, promote(type, DType::float32)),
      type);
}

/// The Box-Muller transform.
Value real_normal(DType type, const Shape& shape, detail::Stream stream, Device device) {
  const DType wide = promote(type, DType::float32);
  const bool is_double = wide == DType::float64;
  const Value words = random_words(shape, stream, device);
  const int bits = is_double ? 53 : 31;
  const Value positive = fraction(words, 64 - bits, bits, wide) + std::ldexp(1.0, -bits);
  const Value turn =
      is_double ? real_uniform(wide, shape, stream, device) : fraction(words, 0, 24, wide);
  const Value radius = apply(Op::sqrt, {-2 * apply(Op::log, {positive})});
  return cast(radius * apply(Op::cos, {turn * (2 * std::numbers::pi)}), type);
}

template <class Draw> Value draw_parts(DType type, double scale, Draw draw) {
  Value real = draw(real_type(type));
  if (!is_complex(type)) return graph::sealed(std::move(real));
  return graph::sealed(
      apply(Op::join_parts, {cast(real * scale, type), draw(real_type(type)) * scale}));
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

Value detail::random_words(const Shape& shape, Stream stream, Device device) {
  require_valid("random", shape);
  const runtime::Lock lock;
  Rng& rng = stream.rng != nullptr ? *stream.rng : global_stream();
  ++graph::draws_of_thread();
  const Value index = graph::cast(graph::iota(shape, device), DType::uint64);
  const std::uint64_t first = std::exchange(rng.counter_, rng.counter_ + shape.elements());
  return graph::apply(Op::philox, {rng.key_, index + first});
}

Value detail::uniform(DType type, const Shape& shape, Stream stream) {
  return draw_parts(
      type, 1, [&](DType part) { return real_uniform(part, shape, stream, default_device()); });
}

Value detail::normal(DType type, const Shape& shape, Stream stream, Device device) {
  return draw_parts(type, std::numbers::sqrt2 / 2,
                    [&](DType part) { return real_normal(part, shape, stream, device); });
}

Value detail::random_integers(DType type, std::int64_t low, std::int64_t high, const Shape& shape,
                              Stream stream, Device device) {
  if (low >= high) fail<ValueError>("randint: there is no integer from {} up to {}", low, high);
  for (const int64_t end : {low, high - 1})
    if (number_as<int64_t>(cast_number(end, type)) != end || (end < 0 && is_unsigned(type)))
      fail<ValueError>("randint: {} does not fit in {}", end, text(type));
  const auto first = static_cast<std::uint64_t>(low);
  const std::uint64_t count = static_cast<std::uint64_t>(high) - first;
  // A random fraction times the count. The fraction has 32 bits more than the count, or the
  // results would not be equally likely.
  const Value words = random_words(shape, stream, device);
  Value choice = apply(Op::multiply_high, {words, count});
  if (count > UINT32_MAX) {
    const Value finer =
        apply(Op::multiply_high, {random_words(shape, stream, words->device), count});
    choice = choice + (words * count + finer < finer);
  }
  return graph::sealed(ops::cast(choice + first, type));
}

Value detail::coin_flips(const Source& chance, const Shape& shape, Stream stream) {
  if (const auto p = number_as<double>(chance.number);
      chance.is_plain() && std::clamp(p, 0.0, 1.0) != p)
    fail<ValueError>("bernoulli: the chance {} is not between 0 and 1", p);
  const Value words =
      random_words(shape, stream, chance.is_plain() ? default_device() : chance.value->device);
  return graph::sealed(apply(Op::less, {fraction(words, 11, 53, DType::float64), chance}));
}

Value detail::random_order(std::int64_t count, Stream stream, Device device) {
  require_valid("permutation", count);
  return sorting_order(random_words(count, stream, device), 0);
}

Value detail::shuffled(Value x, Stream stream) {
  Value order = random_order(x->shape[checked_axis("permutation", 0, x->shape)], stream, x->device);
  return graph::sealed(gathered(std::move(x), 0, std::move(order)));
}

} // namespace afx
