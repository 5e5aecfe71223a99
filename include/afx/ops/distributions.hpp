#pragma once

// Samples from other distributions than those of random.hpp.

#include <afx/ops/random.hpp>
#include <afx/ops/rearrange.hpp>

namespace afx {

/// How `choice` draws.
struct Choice {
  bool replace = true;
  detail::AnyArray p = {}; ///< The chance of each, or any multiple of those.
};

namespace detail {

Value chosen_positions(std::int64_t count, const Shape& shape, const Choice& how, Stream stream,
                       Device device);
Value chosen_rows(const Value& x, const Shape& shape, const Choice& how, Stream stream);
Value chosen_by_logits(const Value& logits, Axis axis, Stream stream);
Value correlated_normals(const Value& mean, const Value& covariance, const Shape& shape,
                         Stream stream);
Value exponential_variates(DType type, const Shape& shape, Stream stream);
/// Op::gamma_variate or Op::poisson_variate.
Value variates(Op op, DType type, const Source& parameter, const Shape& shape, Stream stream);

template <class T>
concept Floating = Element<T> && category(dtype_of<T>) == Category::real;

} // namespace detail

/// From 0, 1, ..., count - 1.
Array<std::int64_t> choice(std::int64_t count, const Shape& shape, const Choice& how = {},
                           detail::Stream rng = {});
Array<std::int64_t> choice(std::int64_t count, const Shape& shape, Rng& rng);

/// From the first axis of x, whose place the shape takes.
template <Element T, detail::Kind K>
Array<T> choice(const BasicArray<T, K>& x, const Shape& shape, const Choice& how = {},
                detail::Stream rng = {}) {
  return detail::like<Array<T>>(detail::chosen_rows(detail::value_of(x), shape, how, rng));
}
template <Element T, detail::Kind K>
Array<T> choice(const BasicArray<T, K>& x, const Shape& shape, Rng& rng) {
  return afx::choice(x, shape, Choice(), rng);
}

/// A position in each line, with the chances `softmax(logits, axis)`.
template <detail::Floating T, detail::Kind K>
auto categorical(const BasicArray<T, K>& logits, detail::Axis axis, detail::Stream rng = {}) {
  return detail::like<std::int64_t, detail::with_rank_changed(K, -1)>(
      detail::chosen_by_logits(detail::value_of(logits), axis, rng));
}
template <detail::Floating T, detail::Kind K>
auto categorical(const BasicArray<T, K>& logits, detail::Stream rng = {}) {
  return afx::categorical(logits, -1, rng);
}

/// A vector at each place of the shape, along a last axis. The covariance may be singular.
template <std::floating_point T, detail::Kind K, detail::Kind L>
Array<T> multivariate_normal(const BasicArray<T, K>& mean, const BasicArray<T, L>& covariance,
                             const Shape& shape = {}, detail::Stream rng = {}) {
  return detail::like<Array<T>>(
      detail::correlated_normals(detail::value_of(mean), detail::value_of(covariance), shape, rng));
}

/// With mean 1.
template <detail::Floating T>
Array<T> rand_exponential(const Shape& shape, detail::Stream rng = {}) {
  return detail::like<Array<T>>(detail::exponential_variates(detail::dtype_of<T>, shape, rng));
}

/// With mean k and scale 1.
template <detail::Floating T>
Array<T> rand_gamma(double k, const Shape& shape, detail::Stream rng = {}) {
  return detail::like<Array<T>>(
      detail::variates(detail::Op::gamma_variate, detail::dtype_of<T>, k, shape, rng));
}
template <detail::Floating T, detail::Kind K>
auto rand_gamma(const BasicArray<T, K>& k, detail::Stream rng = {}) {
  return detail::like<T, K>(detail::variates(detail::Op::gamma_variate, detail::dtype_of<T>,
                                             detail::value_of(k), k.shape(), rng));
}

template <detail::Integer T = std::int64_t>
Array<T> rand_poisson(double rate, const Shape& shape, detail::Stream rng = {}) {
  return detail::like<Array<T>>(
      detail::variates(detail::Op::poisson_variate, detail::dtype_of<T>, rate, shape, rng));
}
template <detail::Floating T, detail::Kind K>
auto rand_poisson(const BasicArray<T, K>& rates, detail::Stream rng = {}) {
  return detail::like<std::int64_t, K>(
      detail::variates(detail::Op::poisson_variate, detail::DType::int64, detail::value_of(rates),
                       rates.shape(), rng));
}

} // namespace afx
