#pragma once

// Derivatives of ordinary afx code. Their results are lazy arrays like any others.

#include <afx/transforms/flat.hpp>

#include <memory>

namespace afx {

namespace detail {

/// The results of a function, and the way from their cotangents to those of its arguments.
struct Linearized {
  Values results;
  std::shared_ptr<FlatFunction> back;
};

/// The one result of f, and then its gradient by each argument.
Values value_and_gradients(FlatFunction& f, Values xs);
Linearized linearized(FlatFunction& f, Values xs);
/// The results of f, and then their tangents.
Values values_and_tangents(FlatFunction& f, const Values& xs, Values tangents);
/// For each result, for each argument.
Values jacobians(FlatFunction& f, const Values& xs);
Values checkpointed(FlatFunction& f);
/// `backward` takes the arguments, the results and their cotangents.
Values with_backward(const Values& results, const Values& arguments,
                     const std::shared_ptr<FlatFunction>& backward);
Value held_constant(const Value& x);

template <class X> constexpr bool can_vary() {
  constexpr bool is_tree = ArrayTree<X>;
  static_assert(is_tree, "afx: a derivative is by an array, or by a tuple, vector, map or Hana "
                         "struct of arrays");
  constexpr bool is_floating = is_tree_where<X, is_inexact>();
  static_assert(!is_tree || is_floating,
                "afx: there is no derivative by integers or bool; write cast<double>(x)");
  return is_floating;
}

template <class Y> constexpr bool is_tree_result() {
  static_assert(!Plain<Y>,
                "afx: a plain number has no derivative; take and return Scalars, without item()");
  static_assert(Plain<Y> || ArrayTree<Y>,
                "afx: the function must give an array, or a tree of arrays");
  return ArrayTree<Y>;
}

template <class F, class X, class... Rest> constexpr bool can_differentiate() {
  if constexpr (can_vary<X>()) return is_tree_result<ResultOf<F, X, Rest...>>();
  else return false;
}

template <class Y> constexpr bool is_one_real_number() {
  if constexpr (!is_tree_result<Y>()) {
    return false;
  } else if constexpr (!ArrayLike<Y> || rank_of(kind_of<Y>) > 0) {
    static_assert(
        never<Y>,
        "afx: grad needs a function that gives one number; write sum(y), or use jacobian");
    return false;
  } else {
    constexpr bool is_real = category(type_of<Y>) == Category::real;
    static_assert(is_real, "afx: grad needs a function that gives a real floating number");
    return is_real;
  }
}

/// After a misuse it gives a placeholder, so that no further error follows.
template <class F, class X, class... Rest> auto value_and_grad_of(F& f, const X& x, Rest&... rest) {
  if constexpr (!can_vary<X>()) return std::pair(Scalar<float>(), 0);
  else if constexpr (!is_one_real_number<ResultOf<F, X, Rest...>>())
    return std::pair(Scalar<float>(), x);
  else {
    Flattened flat(detail::of_first(f, x, rest...));
    Values all = detail::value_and_gradients(flat, detail::values_of(x));
    Value* gradients = all.data() + 1;
    return std::pair(detail::like<ResultOf<F, X, Rest...>, Kind::scalar>(std::move(all[0])),
                     detail::tree_like(x, gradients));
  }
}

constexpr Kind joined_kind(Kind a, Kind b) {
  return rank_of(b) == any_rank ? Kind::array
                                : changed_kind(a == Kind::row ? Kind::vector : a, rank_of(b));
}

template <class F, class X, class... Rest> auto jacobian_of(F& f, const X& x, Rest&... rest) {
  if constexpr (!can_differentiate<F, X, Rest...>()) return x;
  else {
    Flattened flat(detail::of_first(f, x, rest...));
    Values blocks = detail::jacobians(flat, detail::values_of(x));
    Value* next = blocks.data();
    const auto blocks_for = [&]<class Y>(const Y& /*result*/) {
      return afx::tree_map(
          [&]<class A>(const A& /*argument*/) {
            return detail::wrap<promote(type_of<Y>, type_of<A>),
                                joined_kind(kind_of<Y>, kind_of<A>)>(std::move(*next++));
          },
          x);
    };
    return afx::tree_map(blocks_for, flat.outline());
  }
}

/// The arguments that hold arrays, as a tuple of references.
template <class... Xs> auto trees_among(const Xs&... xs) {
  const auto if_tree = []<class X>(const X& x) {
    if constexpr (ArrayTree<X>) return std::tie(x);
    else return std::tuple();
  };
  return std::tuple_cat(if_tree(xs)...);
}

/// `fn(x)` if x holds arrays, and otherwise a copy of x.
template <class Fn, class X> auto if_tree(Fn fn, const X& x) {
  if constexpr (ArrayTree<X>) return fn(x);
  else return x;
}

/// A user's backward function, for arguments and a result with these outlines.
template <class B, class Y, class... Xs>
std::shared_ptr<FlatFunction> flat_backward(const B& backward, const Y& result,
                                            const Xs&... arguments) {
  auto call = [backward = B(backward), result = Y(result),
               ... arguments = Xs(arguments)](Values all) mutable {
    Value* next = all.data();
    const auto filled = [&](const auto& outline) { return detail::tree_like(outline, next); };
    std::tuple<Xs...> xs{detail::if_tree(filled, arguments)...};
    Y y = filled(result);
    Y dy = filled(result);
    return std::apply(
        [&](Xs&... own) {
          if constexpr (std::invocable<B&, Xs&..., Y&>)
            return detail::settled(backward(own..., dy));
          else return detail::settled(backward(own..., y, dy));
        },
        xs);
  };
  return std::make_shared<Flattened<decltype(call)>>(std::move(call));
}

} // namespace detail

/// A function that gives f, which is one real number, and its gradient by its first argument.
template <class F> auto value_and_grad(F f) {
  return [f = detail::Callable<F>{std::move(f)}](const auto& x, auto&&... rest) {
    return detail::value_and_grad_of(f.own, detail::as_tree(x), rest...);
  };
}

/// A function that gives only the gradient.
template <class F> auto grad(F f) {
  return [f = detail::Callable<F>{std::move(f)}](const auto& x, auto&&... rest) {
    return detail::value_and_grad_of(f.own, detail::as_tree(x), rest...).second;
  };
}

/// `auto [y, back] = vjp(f, x)`: `back(dy)` is the gradient of `sum(y * dy)`, for any dy.
template <class F, class X> auto vjp(F&& f, const X& at) {
  const auto& x = detail::as_tree(at);
  using Argument = std::remove_cvref_t<decltype(x)>;
  if constexpr (!detail::can_differentiate<F, Argument>()) return std::pair(x, x);
  else {
    detail::Flattened flat(detail::of_first(f, x));
    detail::Linearized linear = detail::linearized(flat, detail::values_of(x));
    return std::pair(detail::tree_like(flat.outline(), std::move(linear.results)),
                     [back = linear.back, outline = detail::outline_of(x)](const auto& dy) {
                       return detail::tree_like(outline,
                                                (*back)(detail::values_of(detail::as_tree(dy))));
                     });
  }
}

/// `auto [y, dy] = jvp(f, x, dx)`: f, and its derivative in the direction dx.
template <class F, class X, class Direction> auto jvp(F&& f, const X& at, const Direction& dx) {
  const auto& x = detail::as_tree(at);
  using Argument = std::remove_cvref_t<decltype(x)>;
  if constexpr (!detail::can_differentiate<F, Argument>()) return std::pair(x, x);
  else {
    detail::Flattened flat(detail::of_first(f, x));
    detail::Values all = detail::values_and_tangents(flat, detail::values_of(x),
                                                     detail::values_of(detail::as_tree(dx)));
    detail::Value* next = all.data();
    auto y = detail::tree_like(flat.outline(), next);
    return std::pair(std::move(y), detail::tree_like(flat.outline(), next));
  }
}

/// A function that gives all the derivatives of f by its first argument: the axes of the result,
/// and then those of the argument.
template <class F> auto jacobian(F f) {
  return [f = detail::Callable<F>{std::move(f)}](const auto& x, auto&&... rest) {
    return detail::jacobian_of(f.own, detail::as_tree(x), rest...);
  };
}

template <class F> auto hessian(F f) { return afx::jacobian(afx::jacobian(std::move(f))); }

/// The same values, which every derivative takes for constants.
template <ArrayTree X> auto stop_gradient(const X& x) {
  return afx::tree_map(
      []<class A>(const A& a) {
        return detail::like<A>(detail::held_constant(detail::value_of(a)));
      },
      x);
}

/// f, but a gradient keeps nothing from inside it, and computes that again when it is needed.
template <class F> auto checkpoint(F f) {
  return [f = detail::Callable<F>{std::move(f)}](auto&&... xs) {
    const auto call = [&] { return f.own(std::forward<decltype(xs)>(xs)...); };
    if constexpr (std::is_void_v<decltype(call())>) {
      detail::Flattened flat([&](const detail::Values& /*none*/) {
        call();
        return std::tuple();
      });
      detail::checkpointed(flat);
    } else {
      detail::Flattened flat([&](const detail::Values& /*none*/) { return call(); });
      detail::Values results = detail::checkpointed(flat);
      return detail::tree_like(flat.outline(), std::move(results));
    }
  };
}

/// f, with `backward(xs..., dy)` or `backward(xs..., y, dy)` in the place of its derivative. That
/// gives the cotangent of the argument, or a tuple with one for each argument that holds arrays.
template <class F, class B> auto custom_vjp(F f, B backward) {
  return
      [f = detail::Callable<F>{std::move(f)}, backward = std::move(backward)](const auto&... xs) {
        const auto constant = [](const auto& x) { return afx::stop_gradient(x); };
        const auto outline = [](const auto& x) { return detail::outline_of(x); };
        const auto y = detail::settled(f.own(detail::if_tree(constant, xs)...));
        return detail::tree_like(
            y, detail::with_backward(
                   detail::values_of(y), detail::values_of(detail::trees_among(xs...)),
                   detail::flat_backward(backward, outline(y), detail::if_tree(outline, xs)...)));
      };
}

} // namespace afx
