#pragma once

// Starting work, placing its results, waiting for it, and seeing how it will run.

#include <afx/expr/tree.hpp>

#include <array>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace afx {

namespace detail {

void evaluate(std::span<const Value> values);
void offload(std::span<const Value> values);
void prefetch(std::span<const Value> values);
void verify(const Value& x);
void read_items(std::span<const Value> values, std::span<Number> numbers);
std::string explanation(std::span<const Value> values);
double seconds_per_call(void (*call)(void*), void* context);

template <Element T> T element_in(const Number& number) {
  T element;
  std::memcpy(static_cast<void*>(&element), number.bits.data(), sizeof element);
  return element;
}

template <class X> inline constexpr bool is_tuple_of_arrays = false;
template <ArrayLike... Xs> inline constexpr bool is_tuple_of_arrays<std::tuple<Xs...>> = true;

/// Its arrays can be listed without the heap.
template <class X>
concept Counted = ArrayLike<X> || is_tuple_of_arrays<X>;

template <Counted X> auto tied(const X& x) {
  if constexpr (ArrayLike<X>) return std::tie(x);
  else return std::apply([](const auto&... xs) { return std::tie(xs...); }, x);
}

} // namespace detail

/// Starts the work behind these arrays, planned together. It need not wait.
template <ArrayTree... Xs> void eval(const Xs&... xs) {
  if constexpr ((detail::Counted<Xs> && ...))
    detail::evaluate(std::apply(
        [](const auto&... all) {
          return std::array<detail::Value, sizeof...(all)>{detail::value_of(all)...};
        },
        std::tuple_cat(detail::tied(xs)...)));
  else detail::evaluate(detail::values_of(xs...));
}

/// Evaluates these arrays into the host's memory, or moves them there, and keeps them there. They
/// still belong to their device, whose work then streams over them.
template <ArrayTree... Xs> void offload(const Xs&... xs) {
  detail::offload(detail::values_of(xs...));
}

/// Undoes offload(), and starts to bring arrays that are on the host back, if they fit.
template <ArrayTree... Xs> void prefetch(const Xs&... xs) {
  detail::prefetch(detail::values_of(xs...));
}

/// Waits for the work that was started, on every device.
void synchronize();

/// The `item()` of each array, with one wait for them all.
template <ArrayLike... Xs>
  requires(sizeof...(Xs) > 0)
std::tuple<detail::ElementOf<Xs>...> items(Xs&&... xs) {
  const std::array values{detail::value_of(std::forward<Xs>(xs))...};
  std::array<detail::Number, sizeof...(Xs)> numbers;
  detail::read_items(values, numbers);
  return std::apply(
      [](const auto&... read) {
        return std::tuple(detail::element_in<detail::ElementOf<Xs>>(read)...);
      },
      numbers);
}

/// Throws now what a read of `x` would throw.
template <ArrayLike X> void check(const X& x) { detail::verify(detail::value_of(x)); }

/// The steps that eval() would run, and why. Nothing is computed or compiled.
template <ArrayTree... Xs> std::string explain(const Xs&... xs) {
  return detail::explanation(detail::values_of(xs...));
}

/// Seconds per call of `fn`, with its result evaluated and waited for: the median of several
/// batches of calls, after a warm-up.
template <std::invocable Fn> double timeit(Fn fn) {
  const auto call = [](void* context) {
    Fn& function = *static_cast<Fn*>(context);
    if constexpr (std::is_void_v<std::invoke_result_t<Fn&>>) function();
    else if constexpr (ArrayTree<std::remove_cvref_t<std::invoke_result_t<Fn&>>>)
      afx::eval(function());
    else static_cast<void>(function());
  };
  return detail::seconds_per_call(call, &fn);
}

} // namespace afx
