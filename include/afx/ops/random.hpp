#pragma once

// Counter-based random numbers. An array reserves its counters on the line that makes it, so its
// values do not depend on when, where or how often it is computed.

#include <afx/expr/array.hpp>

#include <cstdint>

namespace afx {

class Rng;

namespace detail {

/// An optional Rng argument. Without one, the global stream is used.
struct Stream {
  Stream() = default;
  Stream(Rng& source) : rng(&source) {}
  Stream(Rng&& source) : rng(&source) {}

  Rng* rng = nullptr;
};

/// One random uint64 per element.
Value random_words(const Shape& shape, Stream stream, Device device);
Value uniform(DType type, const Shape& shape, Stream stream);
Value normal(DType type, const Shape& shape, Stream stream, Device device = default_device());
Value random_integers(DType type, std::int64_t low, std::int64_t high, const Shape& shape,
                      Stream stream, Device device = default_device());
Value coin_flips(const Source& chance, const Shape& shape, Stream stream);
Value random_order(std::int64_t count, Stream stream, Device device);
Value shuffled(Value x, Stream stream);

template <class T>
concept Inexact = Element<T> && is_inexact(dtype_of<T>);

} // namespace detail

/// A stream of random numbers (Philox4x32-10). A copy repeats the stream.
class Rng {
public:
  explicit Rng(std::uint64_t seed = 0) : key_(seed) {}

  /// A new, independent stream. Each call gives another.
  Rng split();

private:
  friend detail::Value detail::random_words(const Shape& shape, detail::Stream stream,
                                            Device device);

  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

/// Restarts the global stream, which starts as `Rng(0)`.
void seed(std::uint64_t seed);

/// Uniform on [0, 1); both parts of a complex number are.
template <detail::Inexact T> Array<T> randu(const Shape& shape, detail::Stream rng = {}) {
  return detail::Access::make<T, detail::Kind::array>(
      detail::uniform(detail::dtype_of<T>, shape, rng));
}

/// Standard normal; the parts of a complex number have variance 1/2.
template <detail::Inexact T> Array<T> randn(const Shape& shape, detail::Stream rng = {}) {
  return detail::Access::make<T, detail::Kind::array>(
      detail::normal(detail::dtype_of<T>, shape, rng));
}

/// Uniform on low, low + 1, ..., high - 1.
template <detail::Integer T = std::int64_t>
Array<T> randint(std::int64_t low, std::int64_t high, const Shape& shape, detail::Stream rng = {}) {
  return detail::like<Array<T>>(
      detail::random_integers(detail::dtype_of<T>, low, high, shape, rng));
}

/// Each element is true with this chance.
inline Array<bool> bernoulli(double chance, const Shape& shape, detail::Stream rng = {}) {
  return detail::like<Array<bool>>(detail::coin_flips(chance, shape, rng));
}

/// With a chance for each element.
template <ArrayLike X>
  requires(detail::category(detail::type_of<X>) == detail::Category::real)
Array<bool> bernoulli(X&& chances, detail::Stream rng = {}) {
  const Shape shape = chances.shape();
  return detail::like<Array<bool>>(
      detail::coin_flips(detail::value_of(std::forward<X>(chances)), shape, rng));
}

/// 0, 1, ..., count - 1 in a random order.
inline Array<std::int64_t> permutation(std::int64_t count, detail::Stream rng = {}) {
  return detail::like<Array<std::int64_t>>(detail::random_order(count, rng, default_device()));
}

/// x with its first axis in a random order.
template <ArrayLike X> auto permutation(X&& x, detail::Stream rng = {}) {
  return detail::like<X>(detail::shuffled(detail::value_of(std::forward<X>(x)), rng));
}

} // namespace afx
