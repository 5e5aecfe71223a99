#pragma once

// Makers. They put their result on the default device, and only from_host allocates.

#include <afx/expr/array.hpp>

#include <cstdint>
#include <iterator>
#include <vector>

namespace afx {

namespace detail {

enum class Order : std::uint8_t { row_major, col_major };

Value filled(DType type, const Shape& shape, const Number& number, Device device);
Value identity(DType type, std::int64_t rows, std::int64_t columns, Device device);
Value progression(DType type, const Number& start, const Number& stop, const Number& step);
Value evenly_spaced(DType type, double start, double stop, std::int64_t count, bool endpoint,
                    Device device);
Value uploaded(DType type, const void* data, std::int64_t count, const Shape& shape, Order order,
               Device device);

/// Throws ShapeError unless so many elements fill the shape.
void require_count(const char* operation, std::int64_t count, const Shape& shape);

template <class Range> using RangeElement = std::iter_value_t<std::ranges::iterator_t<Range>>;

template <class Range>
concept ElementRange = Element<RangeElement<Range>>;

/// Without a shape, the array has rank 1.
template <class Range> auto from_range(Range& range, const Shape* shape, Order order) {
  using T = RangeElement<Range>;
  const auto upload = [&](auto& elements) {
    const auto count = static_cast<std::int64_t>(std::ranges::size(elements));
    return Access::make<T, Kind::array>(uploaded(dtype_of<T>, std::ranges::data(elements), count,
                                                 shape != nullptr ? *shape : Shape(count), order,
                                                 default_device()));
  };
  if constexpr (std::contiguous_iterator<std::ranges::iterator_t<Range>> &&
                requires { std::ranges::size(range); }) {
    return upload(range);
  } else {
    std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> elements;
    for (const T element : range) elements.push_back(element);
    return upload(elements);
  }
}

} // namespace detail

inline constexpr detail::Order row_major = detail::Order::row_major;
inline constexpr detail::Order col_major = detail::Order::col_major;

template <Element T, Element U = T> Array<T> full(const Shape& shape, U value) {
  detail::require_storable<U, T>();
  return detail::Access::make<T, detail::Kind::array>(
      detail::filled(detail::dtype_of<T>, shape, value, default_device()));
}

template <Element T> Array<T> zeros(const Shape& shape) { return afx::full<T>(shape, false); }
template <Element T> Array<T> ones(const Shape& shape) { return afx::full<T>(shape, true); }

/// Has the kind, the element type, the shape and the device of `x`.
template <ArrayLike X, Element U> detail::ArrayOf<X> full_like(const X& x, U value) {
  detail::ArrayOf<X> result = x;
  result.fill(value);
  return result;
}

template <ArrayLike X> auto zeros_like(const X& x) { return afx::full_like(x, false); }
template <ArrayLike X> auto ones_like(const X& x) { return afx::full_like(x, true); }

template <Element T> Matrix<T> eye(std::int64_t rows, std::int64_t columns) {
  return detail::Access::make<T, detail::Kind::matrix>(
      detail::identity(detail::dtype_of<T>, rows, columns, default_device()));
}

template <Element T> Matrix<T> eye(std::int64_t n) { return afx::eye<T>(n, n); }

/// start, start + step, ... up to but not including stop.
template <Element T, detail::Real Start, detail::Real Stop, detail::Real Step = int>
Array<T> arange(Start start, Stop stop, Step step = 1) {
  return detail::Access::make<T, detail::Kind::array>(
      detail::progression(detail::dtype_of<T>, start, stop, step));
}

template <Element T, detail::Real Stop> Array<T> arange(Stop stop) {
  return afx::arange<T>(0, stop);
}

template <Element T>
Array<T> linspace(double start, double stop, std::int64_t count = 50, bool endpoint = true) {
  return detail::Access::make<T, detail::Kind::array>(
      detail::evenly_spaced(detail::dtype_of<T>, start, stop, count, endpoint, default_device()));
}

/// Copies a range, which is free to change as soon as this returns.
template <detail::ElementRange Range>
auto from_host(Range&& range, const Shape& shape, detail::Order order = row_major) {
  return detail::from_range(range, &shape, order);
}

/// Copies a range into an array of rank 1.
template <detail::ElementRange Range> auto from_host(Range&& range) {
  return detail::from_range(range, nullptr, row_major);
}

} // namespace afx
