#pragma once

#include <afx/transforms/flat.hpp>

namespace afx {

namespace detail {

Values mapped_over_rows(FlatFunction& f, const Values& xs);

constexpr bool has_rows(Kind kind) { return kind != Kind::scalar; }

template <class F, class... Xs> auto over_rows(F& f, const Xs&... xs) {
  Flattened flat([&](Values rows) {
    Value* next = rows.data();
    // Braces keep the arguments in order.
    std::tuple<decltype(detail::tree_like<-1>(xs, next))...> arguments{
        detail::tree_like<-1>(xs, next)...};
    return detail::settled(std::apply(f, arguments));
  });
  Values results = detail::mapped_over_rows(flat, detail::values_of(xs...));
  return detail::tree_like<1>(flat.outline(), std::move(results));
}

} // namespace detail

/// A function that applies f to each row of its arguments, and stacks the results.
template <class F> auto vmap(F f) {
  return [f = detail::Callable<F>{std::move(f)}]<class... Xs>(const Xs&... xs) {
    constexpr bool have_rows =
        sizeof...(Xs) > 0 &&
        ((ArrayTree<Xs> && (!ArrayLike<Xs> || detail::has_rows(detail::kind_of<Xs>))) && ...);
    static_assert(have_rows, "afx: vmap runs over the first axis of every argument; let the "
                             "function capture numbers and whatever else is shared");
    if constexpr (have_rows) return detail::over_rows(f.own, xs...);
  };
}

} // namespace afx
