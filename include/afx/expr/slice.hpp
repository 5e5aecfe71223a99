#pragma once

#include <afx/expr/array.hpp>

#include <array>

namespace afx::detail {

/// What `x(...)` gives. As a temporary it writes through to x. Once it has a name it is a value
/// like any other.
template <Element T, Kind K, std::size_t N> class Slice : public BasicArray<T, K> {
  using Base = BasicArray<T, K>;

public:
  Slice(Value whole, Place place, const std::array<Index, N>& indices)
      : indices_(indices), place_{place.variable, place.outer, indices_} {
    detail::hold_indexed(Access::handle(*this), std::move(whole), indices_);
  }
  // A copy names no place, so it cannot outlive one.
  Slice(const Slice& other) : Base(other), indices_(other.indices_) {}
  Slice(Slice&& other) noexcept : Base(std::move(other)), indices_(other.indices_) {}
  ~Slice() = default;

  Slice& operator=(const Slice& other) & {
    Base::operator=(other);
    return *this;
  }
  template <Arithmetic X> Slice& operator=(X&& x) & {
    Base::operator=(std::forward<X>(x));
    return *this;
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): the view is given up by the write
  template <Arithmetic X> void operator=(X&& x) && {
    if constexpr (Plain<X>) {
      require_storable<ElementOf<X>, T>();
      store(Number(x));
    } else {
      require_same_element<X, T>();
      store(detail::value_of(std::forward<X>(x)));
    }
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): as above
  void operator=(std::initializer_list<Literal<T>> items) && {
    store(detail::moved_to(Literal<T>(items).value(), this->device()));
  }

  using Base::fill;
  template <Element U> void fill(U number) && { std::move(*this) = number; }

  template <IndexLike... Is> auto operator()(const Is&... indices) & {
    return static_cast<Base&>(*this)(indices...);
  }
  template <IndexLike... Is> auto operator()(const Is&... indices) const& {
    return static_cast<const Base&>(*this)(indices...);
  }
  template <IndexLike... Is> auto operator()(const Is&... indices) && {
    return Slice<T, indexed_kind<Is...>(K), sizeof...(Is)>(
        Access::handle(*this).take(), {.variable = place_.variable, .outer = &place_},
        {indices...});
  }

private:
  template <class Source> void store(Source source) {
    Access::handle(*this).reset(); // Or the write would have to preserve this view's old value.
    detail::write(place_, std::move(source));
  }

  std::array<Index, N> indices_;
  Place place_;
};

template <class X> inline constexpr bool is_slice = false;
template <class T, Kind K, std::size_t N> inline constexpr bool is_slice<Slice<T, K, N>> = true;

} // namespace afx::detail
