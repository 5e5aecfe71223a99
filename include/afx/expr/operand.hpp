#pragma once

// What the public templates need to know about their arguments.

#include <afx/core/dtype.hpp>
#include <afx/expr/handle.hpp>
#include <afx/expr/kind.hpp>

#include <array>
#include <type_traits>

namespace afx {

template <Element T, detail::Kind K> class BasicArray;

namespace detail {

template <class T, Kind K> BasicArray<T, K> base_array(const BasicArray<T, K>& x);

template <class X> using ArrayOf = decltype(detail::base_array(std::declval<X>()));

} // namespace detail

/// An Array, Matrix, Vector or Scalar, or an expression of them.
template <class X>
concept ArrayLike = requires { typename detail::ArrayOf<X>; };

namespace detail {

template <class X>
concept Arithmetic = ArrayLike<X> || Plain<X>;

/// The arguments of an elementwise operation: arrays and numbers, but not numbers alone.
template <class... Xs>
concept Operands = (Arithmetic<Xs> && ...) && (ArrayLike<Xs> || ...);

template <class X>
concept Temporary = !std::is_lvalue_reference_v<X> && !std::is_const_v<std::remove_reference_t<X>>;

/// Makes a static_assert wait until its template is used.
template <class...> inline constexpr bool never = false;

/// A base of the arrays that cannot be written to.
struct ReadOnly {};

struct Access {
  template <class X> static auto& handle(X& x) { return x.handle_; }

  template <class T, Kind K> static BasicArray<T, K> make(Value value) {
    BasicArray<T, K> result;
    result.handle_.hold(std::move(value));
    return result;
  }
};

/// What the kinds have in common, so that a braced list can mix them.
template <Element T> class AnyKind {
public:
  AnyKind(const AnyKind& other) : AnyKind(any_rank) { handle_.reset(other.handle_.share()); }
  AnyKind& operator=(const AnyKind&) = delete;
  ~AnyKind() = default;

private:
  friend Access;
  template <Element, Kind> friend class afx::BasicArray;

  explicit AnyKind(int rank) noexcept : handle_(dtype_of<T>, rank) {}

  Handle handle_;
};

template <class X> struct Traits {
  using Type = std::remove_cvref_t<X>;
  static constexpr Kind kind = Kind::scalar;
};

template <class T, Kind K> struct Traits<BasicArray<T, K>> {
  using Type = T;
  static constexpr Kind kind = K;
};

template <ArrayLike X>
  requires(!std::same_as<X, ArrayOf<X>>)
struct Traits<X> : Traits<ArrayOf<X>> {};

template <class X> using ElementOf = typename Traits<X>::Type;
template <class X> inline constexpr DType type_of = dtype_of<ElementOf<X>>;
template <class X> inline constexpr Kind kind_of = Traits<X>::kind;

/// The value of an argument. A temporary gives its own up, so that the planner sees that nothing
/// else needs it.
template <ArrayLike X> Value value_of(X&& x) {
  if constexpr (Temporary<X>) return Access::handle(x).take();
  else return Access::handle(x).share();
}

template <Arithmetic X> Source source_of(X&& x) {
  if constexpr (Plain<X>) return x;
  else return detail::value_of(std::forward<X>(x));
}

/// Applies refuse_vector_with_column() where the kinds call for it.
template <Arithmetic... Xs>
void require_no_column([[maybe_unused]] const char* operation, [[maybe_unused]] const Xs&... xs) {
  if constexpr (((kind_of<Xs> == Kind::vector) || ...) && ((kind_of<Xs> == Kind::matrix) || ...)) {
    const auto kinded = []<class X>(const X& x) -> KindedOperand {
      if constexpr (Plain<X>) return {Kind::scalar, nullptr};
      else return {kind_of<X>, &Access::handle(x)};
    };
    detail::refuse_vector_with_column(operation, std::array{kinded(xs)...});
  }
}

template <class X>
concept IntegerArray = ArrayLike<X> && Integer<ElementOf<X>>;

/// With the elements of X and, unless told otherwise, its kind.
template <class X, Kind K = kind_of<X>> auto like(Value value) {
  return Access::make<ElementOf<X>, K>(std::move(value));
}

template <DType D, Kind K> BasicArray<TypeOf<D>, K> wrap(Value value) {
  return Access::make<TypeOf<D>, K>(std::move(value));
}

} // namespace detail
} // namespace afx
