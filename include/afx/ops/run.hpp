#pragma once

// Starting work, waiting for it, and seeing how it will run.

#include <afx/expr/array.hpp>

#include <array>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace afx {

namespace detail {

void evaluate(std::span<const Value> values);
void verify(const Value& x);
std::string explanation(std::span<const Value> values);
double seconds_per_call(void (*call)(void*), void* context);

template <ArrayLike X> void collect(std::vector<Value>& values, const X& x) {
  values.push_back(detail::value_of(x));
}

template <class Group>
  requires(!ArrayLike<Group>)
void collect(std::vector<Value>& values, const Group& group) {
  if constexpr (requires { group.begin(); }) {
    for (const auto& x : group) detail::collect(values, x);
  } else {
    std::apply([&](const auto&... xs) { (detail::collect(values, xs), ...); }, group);
  }
}

/// An array, or a tuple or range of arrays.
template <class X>
concept Results = ArrayLike<X> || ArrayLike<std::tuple_element_t<0, X>> ||
                  ArrayLike<decltype(*std::declval<X>().begin())>;

template <class... Xs> std::vector<Value> values_of(const Xs&... xs) {
  std::vector<Value> values;
  (detail::collect(values, xs), ...);
  return values;
}

} // namespace detail

/// Starts the work behind these arrays, planned together. It need not wait.
template <detail::Results... Xs> void eval(const Xs&... xs) {
  if constexpr ((ArrayLike<Xs> && ...))
    detail::evaluate(std::array<detail::Value, sizeof...(Xs)>{detail::value_of(xs)...});
  else detail::evaluate(detail::values_of(xs...));
}

/// Waits for the work that was started, on every device.
void synchronize();

/// Throws now what a read of `x` would throw.
template <ArrayLike X> void check(const X& x) { detail::verify(detail::value_of(x)); }

/// The steps that eval() would run, and why. Nothing is computed or compiled.
template <detail::Results... Xs> std::string explain(const Xs&... xs) {
  return detail::explanation(detail::values_of(xs...));
}

/// Seconds per call of `fn`, with its result evaluated and waited for: the median of several
/// batches of calls, after a warm-up.
template <std::invocable Fn> double timeit(Fn fn) {
  const auto call = [](void* context) {
    Fn& function = *static_cast<Fn*>(context);
    if constexpr (std::is_void_v<std::invoke_result_t<Fn&>>) function();
    else if constexpr (detail::Results<std::remove_cvref_t<std::invoke_result_t<Fn&>>>)
      afx::eval(function());
    else static_cast<void>(function());
  };
  return detail::seconds_per_call(call, &fn);
}

} // namespace afx
