#pragma once

// Trees: arrays inside tuples, pairs, std::arrays, vectors, maps and Hana structs, nested at will.

#include <afx/core/error.hpp>
#include <afx/expr/array.hpp>

#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/fwd/second.hpp>
#include <boost/hana/unpack.hpp>

#include <array>
#include <tuple>
#include <vector>

namespace afx {

namespace detail {

using Values = std::vector<Value>;

template <class X>
concept TupleNode = requires { std::tuple_size<X>::value; };
template <class X>
concept MapNode = requires { typename X::mapped_type; };
template <class X>
concept RangeNode = requires(const X& x) { *x.begin(); };
template <class X>
concept StructNode = hana::Struct<X>::value;

/// A tuple of references to the members of a tuple, a pair or a Hana struct.
template <class X> auto members_of(X& x) {
  using Bare = std::remove_const_t<X>;
  if constexpr (TupleNode<Bare>)
    return std::apply([](auto&... all) { return std::tie(all...); }, x);
  else
    return hana::unpack(hana::accessors<Bare>(),
                        [&](auto... all) { return std::tie(hana::second(all)(x)...); });
}

/// Whether X is a tree, and Test holds for the type of each of its arrays.
template <class X, auto Test> constexpr bool is_tree_where() {
  if constexpr (ArrayLike<X>) return Test(type_of<X>);
  else if constexpr (MapNode<X>) return is_tree_where<typename X::mapped_type, Test>();
  else if constexpr (RangeNode<X>) {
    using Item = std::remove_cvref_t<decltype(*std::declval<const X&>().begin())>;
    if constexpr (std::same_as<Item, X>) return false; // As in a path, whose items are paths.
    else return is_tree_where<Item, Test>();
  } else if constexpr (TupleNode<X> || StructNode<X>)
    return []<class... Ms>(std::tuple<Ms...>* /*members*/) {
      return (is_tree_where<std::remove_cvref_t<Ms>, Test>() && ...);
    }(static_cast<decltype(detail::members_of(std::declval<X&>()))*>(nullptr));
  else return false;
}

constexpr bool is_any_type(DType /*type*/) { return true; }
/// nvcc cannot pass a function as a template argument inside a concept.
template <class X> constexpr bool is_tree = is_tree_where<X, is_any_type>();

} // namespace detail

/// An array, or a tuple, pair, range, map or Hana struct of trees.
template <class X>
concept ArrayTree = detail::is_tree<std::remove_cvref_t<X>>;

namespace detail {

template <class X> void collect(Values& values, const X& x) {
  if constexpr (ArrayLike<X>) values.push_back(detail::value_of(x));
  else if constexpr (MapNode<X>)
    for (const auto& item : x) detail::collect(values, item.second);
  else if constexpr (RangeNode<X>)
    for (const auto& item : x) detail::collect(values, item);
  else
    std::apply([&](const auto&... all) { (detail::collect(values, all), ...); },
               detail::members_of(x));
}

/// The arrays of some trees, in order.
template <class... Xs> Values values_of(const Xs&... xs) {
  Values values;
  (detail::collect(values, xs), ...);
  return values;
}

[[noreturn]] void refuse_unlike_trees();

/// An expression or a slice as its plain kind, and anything else as it is.
template <class X> auto settled(X&& x) {
  if constexpr (ArrayLike<X>) return ArrayOf<X>(std::forward<X>(x));
  else return std::forward<X>(x);
}

/// What a container of one kind of item becomes when its items do.
template <class X, class Item> struct Holding {
  using Type = std::vector<Item>;
};
template <template <class...> class Map, class Key, class Old, class Order, class Allocator,
          class Item>
struct Holding<Map<Key, Old, Order, Allocator>, Item> {
  using Type = Map<Key, Item, Order>;
};

template <class Fn, class X, class... Ys> auto mapped_tree(Fn& fn, const X& x, const Ys&... ys);

template <class Fn, class X, class... Ys> auto mapped_items(Fn& fn, const X& x, const Ys&... ys) {
  if (((ys.size() != x.size()) || ...)) refuse_unlike_trees();
  if constexpr (MapNode<X>) {
    using Item = decltype(detail::mapped_tree(fn, x.begin()->second, ys.begin()->second...));
    typename Holding<X, Item>::Type result;
    for (const auto& [key, item] : x) {
      if (((ys.count(key) == 0) || ...)) refuse_unlike_trees();
      result.emplace(key, detail::mapped_tree(fn, item, ys.at(key)...));
    }
    return result;
  } else {
    std::vector<decltype(detail::mapped_tree(fn, *x.begin(), *ys.begin()...))> result;
    result.reserve(x.size());
    const auto map_from = [&](auto... others) {
      for (const auto& item : x) result.push_back(detail::mapped_tree(fn, item, *others++...));
    };
    map_from(ys.begin()...);
    return result;
  }
}

template <class Fn, class X, class... Ys> auto mapped_members(Fn& fn, const X& x, const Ys&... ys) {
  constexpr std::size_t count = std::tuple_size_v<decltype(detail::members_of(x))>;
  const auto member = [&]<std::size_t I>(std::integral_constant<std::size_t, I> /*position*/) {
    return detail::mapped_tree(fn, std::get<I>(detail::members_of(x)),
                               std::get<I>(detail::members_of(ys))...);
  };
  return [&]<std::size_t... Is>(std::index_sequence<Is...> /*positions*/) {
    // Braces keep the calls in order.
    std::tuple<decltype(member(std::integral_constant<std::size_t, Is>()))...> all{
        member(std::integral_constant<std::size_t, Is>())...};
    if constexpr (!TupleNode<X>) {
      X result = x;
      detail::members_of(result) = std::move(all);
      return result;
    } else if constexpr (RangeNode<X>) {
      using Item = decltype(detail::mapped_tree(fn, *x.begin(), *ys.begin()...));
      return std::array<Item, count>{std::move(std::get<Is>(all))...};
    } else if constexpr (requires { x.first; }) {
      return std::pair(std::move(std::get<Is>(all))...);
    } else {
      return all;
    }
  }(std::make_index_sequence<count>());
}

template <class Fn, class X, class... Ys> auto mapped_tree(Fn& fn, const X& x, const Ys&... ys) {
  if constexpr (ArrayLike<X>) return detail::settled(fn(x, ys...));
  else if constexpr (TupleNode<X> || StructNode<X>) return detail::mapped_members(fn, x, ys...);
  else return detail::mapped_items(fn, x, ys...);
}

/// The kind of an array whose rank has changed; any rank if that is not known.
constexpr Kind changed_kind(Kind kind, int change) {
  return change == 0 ? kind : with_rank_changed(kind, change);
}

/// A tree like `model`, of the values from `next` on. Their ranks differ from its own by `Change`.
template <int Change = 0, class X> auto tree_like(const X& model, Value*& next) {
  auto take = [&]<class A>(const A& /*array*/) {
    return detail::like<A, changed_kind(kind_of<A>, Change)>(std::move(*next++));
  };
  return detail::mapped_tree(take, model);
}
template <int Change = 0, class X> auto tree_like(const X& model, Values values) {
  Value* next = values.data();
  return detail::tree_like<Change>(model, next);
}

} // namespace detail

/// The tree of `fn(x, y, ...)` for the arrays at each place. The trees have one structure.
template <class Fn, ArrayTree X, ArrayTree... Ys>
auto tree_map(Fn fn, const X& x, const Ys&... ys) {
  return detail::mapped_tree(fn, x, ys...);
}

} // namespace afx
