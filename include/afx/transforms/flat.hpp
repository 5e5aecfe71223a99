#pragma once

// The transformations are compiled into the library, and see a function as one from a list of
// values to another. This turns a user's function of trees into that.

#include <afx/expr/tree.hpp>

namespace afx::detail {

class FlatFunction {
public:
  virtual ~FlatFunction() = default;
  virtual Values operator()(Values arguments) = 0;
};

/// Lets a constant lambda call one that is mutable.
template <class F> struct Callable {
  mutable F own;
};

/// A plain number as a Scalar, and a tree as itself.
template <class X> decltype(auto) as_tree(const X& x) {
  if constexpr (Plain<X>) return Scalar<X>(x);
  else return (x);
}

/// A tree with the structure of x, which keeps none of its arrays alive.
template <class X> auto outline_of(const X& x) {
  return afx::tree_map([]<class A>(const A& /*array*/) { return ArrayOf<A>(); }, x);
}

/// `fn` takes Values and gives a tree, whose outline is kept.
template <class Fn> class Flattened final : public FlatFunction {
public:
  using Result = std::remove_cvref_t<decltype(detail::as_tree(std::declval<Fn&>()(Values())))>;
  using Outline = decltype(detail::outline_of(std::declval<const Result&>()));

  explicit Flattened(Fn fn) : fn_(std::move(fn)) {}

  Values operator()(Values arguments) override {
    const Result result = detail::as_tree(fn_(std::move(arguments)));
    if (outlines_.empty()) outlines_.push_back(detail::outline_of(result));
    return detail::values_of(result);
  }

  /// After the first call.
  const Outline& outline() const { return outlines_.front(); }

private:
  Fn fn_;
  std::vector<Outline> outlines_;
};

/// f as a function of its first argument, which is like `model`.
template <class F, class X, class... Rest> auto of_first(F& f, const X& model, Rest&... rest) {
  return [&](Values values) {
    auto x = detail::tree_like(model, std::move(values));
    return detail::settled(f(x, rest...));
  };
}

/// What f gives for such arguments.
template <class F, class X, class... Rest>
using ResultOf = decltype(detail::of_first(std::declval<F&>(), std::declval<const X&>(),
                                           std::declval<Rest&>()...)(Values()));

} // namespace afx::detail
