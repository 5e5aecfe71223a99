#pragma once

// What C++ programmers write with the standard library's names, out of habit.
//
// Such a call is qualified, so only a declaration in namespace std can answer it. Each of these
// takes a type of afx's, and so changes the meaning of no call that compiled without it.

#include <afx/expr/slice.hpp>

#include <tuple>

namespace afx::detail {

template <class X>
concept TemporarySlice = is_slice<X>;

/// What std::tie gives if a slice is among its arguments.
template <class... Xs> struct Tied {
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): the slices are given up by the write
  template <class Results> void operator=(Results&& results) && {
    static_assert(std::tuple_size_v<std::remove_cvref_t<Results>> == sizeof...(Xs),
                  "afx: std::tie needs a target for each result; write std::ignore for the others");
    [&]<std::size_t... I>(std::index_sequence<I...> /*positions*/) {
      ((std::forward<Xs>(std::get<I>(targets)) = std::get<I>(results)), ...);
    }(std::index_sequence_for<Xs...>());
  }

  std::tuple<Xs&&...> targets;
};

} // namespace afx::detail

// NOLINTBEGIN(bugprone-std-namespace-modification)
namespace std {

/// `std::tie(a(i), b(i)) = f()`
template <class... Xs>
  requires(afx::detail::TemporarySlice<Xs> || ...)
afx::detail::Tied<Xs...> tie(Xs&&... targets) {
  return {{std::forward<Xs>(targets)...}};
}

template <afx::ArrayLike X, afx::ArrayLike Y>
  requires((afx::detail::is_slice<remove_cvref_t<X>> || afx::detail::is_slice<remove_cvref_t<Y>>) &&
           !(is_lvalue_reference_v<X> && same_as<X, Y>))
void swap(X&& /*x*/, Y&& /*y*/) {
  static_assert(afx::detail::never<X>, "afx: a slice cannot be swapped; write Array<T> old = x(i), "
                                       "then x(i) = y, and y = old");
}

// A base is a worse match than afx's own function has, so that wins where both are in scope.
#define AFX_NOT_STANDARD(name)                                                                     \
  template <class T, class... Rest>                                                                \
  afx::Array<T> name(const afx::detail::AnyKind<T>& /*x*/, Rest&&... /*rest*/) {                   \
    static_assert(afx::detail::never<T>,                                                           \
                  "afx: std::" #name " takes numbers; write " #name "(x) or afx::" #name "(x)");   \
    return {};                                                                                     \
  }

// clang-format off
AFX_NOT_STANDARD(abs) AFX_NOT_STANDARD(acos) AFX_NOT_STANDARD(acosh) AFX_NOT_STANDARD(asin)
AFX_NOT_STANDARD(asinh) AFX_NOT_STANDARD(atan) AFX_NOT_STANDARD(atan2) AFX_NOT_STANDARD(atanh)
AFX_NOT_STANDARD(cbrt) AFX_NOT_STANDARD(ceil) AFX_NOT_STANDARD(cos) AFX_NOT_STANDARD(cosh)
AFX_NOT_STANDARD(erf) AFX_NOT_STANDARD(erfc) AFX_NOT_STANDARD(exp) AFX_NOT_STANDARD(exp2)
AFX_NOT_STANDARD(expm1) AFX_NOT_STANDARD(floor) AFX_NOT_STANDARD(hypot) AFX_NOT_STANDARD(isfinite)
AFX_NOT_STANDARD(isinf) AFX_NOT_STANDARD(isnan) AFX_NOT_STANDARD(lgamma) AFX_NOT_STANDARD(log)
AFX_NOT_STANDARD(log10) AFX_NOT_STANDARD(log1p) AFX_NOT_STANDARD(log2) AFX_NOT_STANDARD(pow)
AFX_NOT_STANDARD(round) AFX_NOT_STANDARD(sin) AFX_NOT_STANDARD(sinh) AFX_NOT_STANDARD(sqrt)
AFX_NOT_STANDARD(tan) AFX_NOT_STANDARD(tanh) AFX_NOT_STANDARD(trunc)

#undef AFX_NOT_STANDARD

} // namespace std
// NOLINTEND(bugprone-std-namespace-modification)
// clang-format on
