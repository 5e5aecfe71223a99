#pragma once

#include <afx/expr/array.hpp>

#include <array>
#include <tuple>

namespace afx::detail {

/// What a write to a slice gives, for `a(i) = b(j) = e`. It lasts until the end of its statement.
template <Element T, Kind K> class Written {
public:
  Written(Handle* variable, std::span<const Index> indices)
      : variable_(variable), indices_(indices) {}
  Written(const Written&) = delete;
  Written& operator=(const Written&) = delete;
  ~Written() = default;

  template <Kind To> operator BasicArray<T, To>() && {
    BasicArray<T, K> now;
    if (variable_ != nullptr)
      detail::hold_indexed(Access::handle(now), variable_->share(), indices_);
    return now;
  }

private:
  Handle* variable_;
  std::span<const Index> indices_;
};

/// What `x(...)` gives. As a temporary it writes through to x. Once it has a name it can only be
/// read, and so can its own slices, which are not `Writable`: a write to one of those would look as
/// if it changed x.
template <Element T, Kind K, std::size_t N, bool Writable>
class Slice : public BasicArray<T, K>, ReadOnly {
  using Base = BasicArray<T, K>;

public:
  /// `origin` is the variable, or the place of the slice that this one is taken from. The last
  /// `count` indices apply to `whole`.
  template <class Origin, class... Is>
  Slice(Value whole, Origin& origin, std::size_t count, const Is&... indices)
      : indices_{indices...}, target_(origin) {
    detail::hold_indexed(Access::handle(*this), std::move(whole), std::span(indices_).last(count));
  }
  // A copy names no place.
  Slice(const Slice& other) : Base(other), indices_(other.indices_) {}
  // `other` still names its place, so it keeps its indices.
  // NOLINTNEXTLINE(performance-move-constructor-init,bugprone-use-after-move)
  Slice(Slice&& other) noexcept : Base(std::move(other)), indices_(other.indices_) {}
  ~Slice() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): the view is given up by the write
  template <Arithmetic X> Written<T, K> operator=(X&& x) && {
    if constexpr (Plain<X>) {
      require_storable<ElementOf<X>, T>();
      return store(Number(x));
    } else {
      require_same_element<X, T>();
      if (Handle masked(dtype_of<T>, any_rank); masked.try_share_promise(Access::handle(x)))
        return store(&masked);
      return store(detail::value_of(std::forward<X>(x)));
    }
  }
  template <Element U, Kind L> Written<T, K> operator=(Written<U, L>&& earlier) && {
    const BasicArray<U, L> values = std::move(earlier);
    return std::move(*this) = values;
  }
  Written<T, K> operator=(std::initializer_list<Literal<T>> items) && {
    return store(detail::moved_to(Literal<T>(items).value(), this->device()));
  }
  template <Element U> void fill(U number) && { std::move(*this) = number; }

  void operator=(const Slice& /*other*/) & { refuse_write(); }
  template <Arithmetic X> void operator=(X&& /*x*/) & { refuse_write(); }
  void operator=(std::initializer_list<Literal<T>> /*items*/) & { refuse_write(); }
  template <Element U> void fill(U /*number*/) & { refuse_write(); }
  // NOLINTEND(misc-unconventional-assign-operator)

  template <IndexLike... Is> auto operator()(const Is&... indices) const& {
    const WriteTarget nowhere;
    return Slice<T, indexed_kind<Is...>(K), sizeof...(Is), false>(
        Access::handle(*this).share(), nowhere, sizeof...(Is), indices...);
  }
  template <IndexLike... Is> auto operator()(const Is&... indices) && {
    using Inner = Slice<T, indexed_kind<Is...>(K), N + 1 + sizeof...(Is), Writable>;
    const auto after = [&](const auto&... outer) {
      return Inner(Access::handle(*this).take(), target_, sizeof...(Is), outer..., Then{},
                   indices...);
    };
    return std::apply(after, indices_);
  }
  template <class... Is>
    requires WithIndexLists<Is...>
  auto operator()(const Is&... indices) const& {
    return (*this)(detail::as_index(indices, this->device())...);
  }
  template <class... Is>
    requires WithIndexLists<Is...>
  auto operator()(const Is&... indices) && {
    const Device device = this->device();
    return std::move(*this)(detail::as_index(indices, device)...);
  }

private:
  static void refuse_write() {
    static_assert(never<T>, "afx: a named slice cannot write to its array; write x(0) += e in one "
                            "statement, or Array<T> row = x(0) for a copy");
  }

  template <class Source> Written<T, K> store(Source source) {
    if constexpr (!Writable) refuse_write();
    Access::handle(*this).reset(); // Or the write would have to preserve this view's old value.
    Handle* const variable = target_.take();
    if (variable != nullptr) detail::write(*variable, indices_, std::move(source));
    return {variable, indices_};
  }

  std::array<Index, N> indices_;
  WriteTarget target_;
};

template <class X> inline constexpr bool is_slice = false;
template <class T, Kind K, std::size_t N, bool Writable>
inline constexpr bool is_slice<Slice<T, K, N, Writable>> = true;

} // namespace afx::detail
