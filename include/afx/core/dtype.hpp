#pragma once

// Element types and NumPy 2's promotion rules. The rules are constexpr functions of a run-time
// tag, so that the templates and the compiled library share one definition.

#include <afx/core/half.hpp>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/type.hpp>

#include <array>
#include <complex>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace afx::detail {

namespace hana = boost::hana;

// clang-format off
enum class DType : std::uint8_t {
  boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
  float16, bfloat16, float32, float64, complex64, complex128
};

template <class... Ts> using TypeList = hana::basic_tuple<hana::type<Ts>...>;

/// The C++ type of each DType, in the same order.
using ElementTypes = TypeList<
    bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
    std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t,
    float16, bf16, float, double, std::complex<float>, std::complex<double>>;
// clang-format on

inline constexpr int dtype_count = static_cast<int>(DType::complex128) + 1;

template <DType D>
using TypeOf = typename std::remove_cvref_t<decltype(hana::at_c<static_cast<std::size_t>(D)>(
    ElementTypes{}))>::type;

template <class T, class... Ts>
concept OneOf = (std::same_as<T, Ts> || ...);

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

/// Ordered: a value of one category can be stored in any later one.
enum class Category : std::uint8_t { boolean, integer, real, complex };

constexpr Category category(DType type) {
  if (type == DType::boolean) return Category::boolean;
  if (type <= DType::uint64) return Category::integer;
  return type <= DType::float64 ? Category::real : Category::complex;
}

constexpr bool is_signed_integer(DType type) { return type >= DType::int8 && type <= DType::int64; }
constexpr bool is_unsigned(DType type) { return type >= DType::uint8 && type <= DType::uint64; }
constexpr bool is_half(DType type) { return type == DType::float16 || type == DType::bfloat16; }
constexpr bool is_complex(DType type) { return category(type) == Category::complex; }
constexpr bool is_inexact(DType type) { return category(type) >= Category::real; }

constexpr int size_of(DType type) {
  constexpr std::array<int, dtype_count> sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<std::size_t>(type)];
}

constexpr DType integer_type(int bytes, bool is_signed) {
  const int rank = bytes == 8 ? 3 : bytes / 2;
  return static_cast<DType>(static_cast<int>(is_signed ? DType::int8 : DType::uint8) + rank);
}

constexpr DType real_type(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::complex64 ? DType::float32 : DType::float64;
}

/// The narrowest floating type that holds every value of `type`: what `sqrt` returns.
constexpr DType inexact_type(DType type) {
  if (is_inexact(type)) return type;
  if (size_of(type) == 1) return DType::float16;
  return size_of(type) == 2 ? DType::float32 : DType::float64;
}

constexpr DType complex_type(DType type) {
  return real_type(inexact_type(type)) == DType::float64 ? DType::complex128 : DType::complex64;
}

/// The common type of two arrays.
constexpr DType promote(DType a, DType b) {
  const DType low = a < b ? a : b;
  const DType high = a < b ? b : a;
  if (low == high || low == DType::boolean) return high;
  if (is_complex(high)) return complex_type(promote(real_type(low), real_type(high)));
  if (is_inexact(high)) {
    if (low == DType::float16 && high == DType::bfloat16) return DType::float32;
    return size_of(inexact_type(low)) > size_of(high) ? inexact_type(low) : high;
  }
  if (is_unsigned(low) == is_unsigned(high)) return high;
  if (size_of(low) > size_of(high)) return low;
  return high == DType::uint64 ? DType::float64 : integer_type(2 * size_of(high), true);
}

/// The common type of an array and a plain number, which changes its category but not its width.
/// Bools and integers take the type of a floating number, or float if they might not fit in that.
constexpr DType promote_weakly(DType array, DType number) {
  if (category(number) <= category(array)) return array;
  if (category(number) == Category::integer) return DType::int64;
  if (is_inexact(array)) return complex_type(array);
  return is_half(number) && size_of(array) > 1 ? DType::float32 : number;
}

/// The common type of two plain numbers. As in C++, an integer does not widen a float.
constexpr DType promote_numbers(DType a, DType b) {
  if (is_inexact(a) == is_inexact(b)) return promote(a, b);
  return is_inexact(a) ? promote_weakly(b, a) : promote_weakly(a, b);
}

template <class T> constexpr DType find_dtype() {
  if constexpr (std::same_as<T, bool>) return DType::boolean;
  else if constexpr (std::integral<T>) return integer_type(sizeof(T), std::is_signed_v<T>);
  else if constexpr (std::same_as<T, float16>) return DType::float16;
  else if constexpr (std::same_as<T, bf16>) return DType::bfloat16;
  else if constexpr (std::same_as<T, float>) return DType::float32;
  else if constexpr (std::same_as<T, double>) return DType::float64;
  else return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
}

template <class T> inline constexpr DType dtype_of = find_dtype<std::remove_cvref_t<T>>();

} // namespace afx::detail

namespace afx {

/// A type that arrays can hold.
template <class T>
concept Element =
    detail::OneOf<T, bool, signed char, short, int, long, long long, unsigned char, unsigned short,
                  unsigned, unsigned long, unsigned long long, float16, bf16, float, double,
                  std::complex<float>, std::complex<double>>;

namespace detail {

/// A plain C++ number.
template <class T>
concept Plain = Element<std::remove_cvref_t<T>>;

template <class T>
concept Real = Element<T> && category(dtype_of<T>) != Category::complex;

/// One value of any element type. Numbers reach kernels as arguments, never as source text.
struct Number {
  std::array<std::uint64_t, 2> bits{};
  DType type = DType::boolean;

  Number() = default;
  template <Element T> Number(T value) : type(dtype_of<T>) {
    std::memcpy(bits.data(), &value, sizeof value);
  }
};

/// `number` as a `type`. Throws ValueError for an integer that `type` cannot hold.
Number convert(const Number& number, DType type);

template <class From, class To> constexpr void require_storable() {
  static_assert(category(dtype_of<From>) <= category(dtype_of<To>) ||
                    (Integer<From> && std::same_as<To, bool>),
                "afx: this number would lose its fraction or imaginary part; cast it first");
}

} // namespace detail
} // namespace afx
