#pragma once

#include <afx/core/device.hpp>
#include <afx/core/shape.hpp>
#include <afx/expr/index.hpp>
#include <afx/expr/literal.hpp>
#include <afx/expr/operand.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace afx {

namespace detail {
template <Element T, Kind K, std::size_t N, bool Writable> class Slice;

template <class X, class T, Kind K>
concept AssignableTo = ArrayLike<X> && is_assignable(kind_of<X>, K);

template <class X, class T> constexpr void require_same_element() {
  static_assert(type_of<X> == dtype_of<T>, "afx: the element types differ; write cast<T>(x)");
}

/// Stands for an element after a misuse, so that no further error follows.
template <class T> struct Refused {
  template <class X> Refused& operator=(const X& x);
  template <class X> Refused& operator+=(const X& x);
  operator T() const;
};
} // namespace detail

/// Any rank; `*` is elementwise.
template <Element T> using Array = BasicArray<T, detail::Kind::array>;
/// Rank 2; `*` is the matrix product.
template <Element T> using Matrix = BasicArray<T, detail::Kind::matrix>;
/// Rank 1; a column in products.
template <Element T> using Vector = BasicArray<T, detail::Kind::vector>;
/// Rank 0; stays on the device and scales anything.
template <Element T> using Scalar = BasicArray<T, detail::Kind::scalar>;

/// The handle behind the four kinds. It has value semantics, and copies cost O(1).
template <Element T, detail::Kind K> class BasicArray : public detail::AnyKind<T> {
  using Base = detail::AnyKind<T>;
  using Base::handle_;
  using Kind = detail::Kind;
  template <Kind To> using As = BasicArray<T, To>;
  template <class... Is> static constexpr Kind sliced = detail::indexed_kind<Is...>(K);

public:
  using value_type = T;

  /// An empty array; a Scalar is zero.
  BasicArray() noexcept : Base(rank) {}
  BasicArray(const BasicArray& other) : BasicArray() {
    if (!handle_.try_share_promise(other.handle_)) handle_.hold(other.value());
  }
  BasicArray(BasicArray&& other) noexcept : BasicArray() { handle_.move_from(other.handle_); }
  ~BasicArray() = default;

  /// From another kind, with the rank checked.
  template <detail::AssignableTo<T, K> X>
    requires(!std::same_as<detail::ArrayOf<X>, BasicArray>)
  BasicArray(X&& x)
      : BasicArray() { // NOLINT(bugprone-forwarding-reference-overload): constrained above
    detail::require_same_element<X, T>();
    if (detail::kind_of<X> != Kind::row && handle_.try_share_promise(detail::Access::handle(x)))
      return;
    handle_.reset(detail::with_rank(converted(std::forward<X>(x)), rank));
  }

  /// `{{1, 2}, {3, 4}}`: every brace is an axis.
  BasicArray(std::initializer_list<detail::Literal<T>> items)
    requires(K != Kind::scalar)
      : BasicArray() {
    handle_.reset(detail::with_rank(detail::Literal<T>(items).value(), rank));
  }

  template <Element U>
    requires(K == Kind::scalar)
  BasicArray(U number) : BasicArray() {
    detail::require_storable<U, T>();
    detail::fill(handle_, number);
  }

  template <class... Sizes>
    requires(K != Kind::scalar && sizeof...(Sizes) > 0 &&
             ((detail::Plain<Sizes> || std::same_as<Sizes, Shape>) && ...))
  explicit BasicArray(Sizes... /*sizes*/) : BasicArray() {
    static_assert(detail::never<Sizes...>,
                  "afx: arrays have no size constructor; write zeros<T>(shape)");
  }

  BasicArray& operator=(const BasicArray& other) & {
    if (!handle_.try_share_promise(other.handle_)) handle_.assign(other.value());
    return *this;
  }

  // NOLINTNEXTLINE(performance-noexcept-move-constructor): an assignment may start pending work
  BasicArray& operator=(BasicArray&& other) & {
    if (!handle_.try_share_promise(other.handle_)) handle_.assign(other.handle_.take());
    return *this;
  }

  template <Element U>
    requires(K != Kind::scalar)
  BasicArray& operator=(U /*number*/) & {
    static_assert(detail::never<U>, "afx: `x = 5` would lose the shape; write x.fill(5)");
    return *this;
  }

  template <detail::Arithmetic X> BasicArray& operator=(const X& /*x*/) && {
    static_assert(detail::never<X>,
                  "afx: this assigns to a temporary; write to a variable, or to x(...)");
    return *this;
  }

  /// Sets every element, keeping the shape and the device.
  template <Element U> void fill(U number) & {
    detail::require_storable<U, T>();
    detail::fill(handle_, number);
  }

  Shape shape() const { return detail::shape_of(value()); }
  std::int64_t shape(int axis) const { return detail::extent_in(shape(), axis); }
  /// `auto [m, n] = x.shape<2>()`. Any other rank is a ShapeError.
  template <std::size_t N> std::array<std::int64_t, N> shape() const {
    static_assert(rank == detail::any_rank || rank == int{N}, "afx: the array has another rank");
    const Shape all = shape();
    detail::require_rank(all, N);
    std::array<std::int64_t, N> extents{};
    for (int axis = 0; std::int64_t& extent : extents) extent = all[axis++];
    return extents;
  }
  int ndim() const { return shape().ndim(); }
  std::int64_t size() const { return shape().elements(); }
  Device device() const { return detail::device_of(value()); }

  /// A slice, or the elements that index arrays and masks select. It can be assigned to in the same
  /// statement.
  template <detail::IndexLike... Is> auto operator()(const Is&... indices) & {
    return detail::Slice<T, sliced<Is...>, sizeof...(Is), true>(value(), handle_, sizeof...(Is),
                                                                indices...);
  }
  template <detail::IndexLike... Is> auto operator()(const Is&... indices) const& {
    return select<sliced<Is...>>(value(), std::array<detail::Index, sizeof...(Is)>{indices...});
  }
  template <detail::IndexLike... Is> auto operator()(const Is&... indices) && {
    return select<sliced<Is...>>(handle_.take(),
                                 std::array<detail::Index, sizeof...(Is)>{indices...});
  }
  template <class... Is>
    requires detail::WithIndexLists<Is...>
  auto operator()(const Is&... indices) & {
    return (*this)(detail::as_index(indices, device())...);
  }
  template <class... Is>
    requires detail::WithIndexLists<Is...>
  auto operator()(const Is&... indices) const& {
    return (*this)(detail::as_index(indices, device())...);
  }

  template <class I> detail::Refused<T> operator[](const I& /*index*/) const {
    static_assert(detail::never<I>, "afx: arrays are indexed with round brackets; write x(0), and "
                                    "x(0).item() for a number");
    return {};
  }

  /// Swaps the last two axes. A Vector becomes a row.
  auto t() const& { return transpose(value(), false); }
  auto t() && { return transpose(handle_.take(), false); }
  /// The conjugate transpose.
  auto h() const& { return transpose(value(), true); }
  auto h() && { return transpose(handle_.take(), true); }

  As<Kind::array> array() const& { return *this; }
  As<Kind::array> array() && { return std::move(*this); }
  As<Kind::matrix> matrix() const& { return *this; }
  As<Kind::matrix> matrix() && { return std::move(*this); }
  As<Kind::vector> vector() const& { return *this; }
  As<Kind::vector> vector() && { return std::move(*this); }

  /// The same values on another device.
  BasicArray to(Device device) const { return make<K>(detail::moved_to(value(), device)); }

  /// The only element.
  T item() const {
    T element{};
    detail::read("item", value(), &element, 1);
    return element;
  }

  /// Copies the elements out in row-major order. The sizes must match.
  void copy_to(std::span<T> destination) const {
    detail::read("copy_to", value(), destination.data(), std::ssize(destination));
  }

  /// The elements in row-major order.
  std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> elements(
        static_cast<std::size_t>(size()));
    detail::read("to_vector", value(), elements.data(), std::ssize(elements));
    if constexpr (std::same_as<T, bool>) return std::vector<bool>(elements.begin(), elements.end());
    else return elements;
  }

  /// Reads the only element, as in `if (norm(r) < tolerance)`.
  explicit operator bool() const {
    T element{};
    detail::read("a condition (write any(x) or all(x))", value(), &element, 1);
    return element != T{};
  }

  template <Element U>
    requires(K == Kind::scalar && !std::same_as<U, bool>)
  operator U() const {
    static_assert(detail::never<U>, "afx: reading a Scalar waits for the device; write x.item()");
    return {};
  }

private:
  friend detail::Access;
  static constexpr int rank = detail::rank_of(K);

  detail::Value value() const { return handle_.share(); }

  template <Kind To> static As<To> make(detail::Value x) {
    return detail::Access::make<T, To>(std::move(x));
  }

  template <Kind To> static As<To> select(detail::Value x, std::span<const detail::Index> indices) {
    As<To> result;
    detail::hold_indexed(detail::Access::handle(result), std::move(x), indices);
    return result;
  }

  static auto transpose(detail::Value x, bool conjugate) {
    return make<detail::transposed(K)>(detail::transposed(std::move(x), conjugate));
  }

  template <class X> static detail::Value converted(X&& x) {
    if constexpr (detail::kind_of<X> == Kind::row && K == Kind::matrix)
      return detail::value_of(std::forward<X>(x)(newaxis));
    else return detail::value_of(std::forward<X>(x));
  }
};

} // namespace afx
