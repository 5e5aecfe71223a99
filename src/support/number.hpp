#pragma once

// Run-time element types on the host, through the prelude, so that the host agrees with kernels.

#include "prelude/cast.hpp"
#include "support/vocabulary.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace afx {

/// Calls `visitor(T{})` with the prelude's type for `type`.
template <class Visitor> decltype(auto) visit_type(DType type, Visitor&& visitor) {
  using namespace prelude;
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type
  switch (type) {
  case DType::boolean: return visitor(bool{});
  case DType::int8: return visitor(i8{});
  case DType::int16: return visitor(i16{});
  case DType::int32: return visitor(i32{});
  case DType::int64: return visitor(i64{});
  case DType::uint8: return visitor(u8{});
  case DType::uint16: return visitor(u16{});
  case DType::uint32: return visitor(u32{});
  case DType::uint64: return visitor(u64{});
  case DType::float16: return visitor(Half{});
  case DType::bfloat16: return visitor(BFloat{});
  case DType::float32: return visitor(float{});
  case DType::float64: return visitor(double{});
  case DType::complex64: return visitor(Complex<float>{});
  default: return visitor(Complex<double>{});
  }
  // NOLINTEND(bugprone-branch-clone)
}

Number number_at(const void* element, DType type);

/// As the `cast` operation does it: unlike convert(), this never fails.
Number cast_number(const Number& number, DType type);

/// A quick test that most numbers pass: whether one is surely `Fit::normal` in a floating type.
inline bool is_ordinary(const Number& number, DType type) {
  if (number.type != DType::float64)
    return number.type == type || (!is_inexact(number.type) && type != DType::float16);
  const double size = std::abs(std::bit_cast<double>(number.bits[0]));
  return size == 0 || (type == DType::float16 ? size >= 0x1p-14 && size <= 0x1p15
                                              : size >= 0x1p-126 && size <= 0x1p127);
}

/// The gap between 1 and the next number, for a type that BLAS has.
constexpr double epsilon_of(DType type) {
  return real_type(type) == DType::float32 ? 0x1p-23 : 0x1p-52;
}

/// What becomes of a number in a floating type, from worst to best. `lost` is an overflow to
/// infinity or an underflow to zero, and `normal` at most an ordinary rounding.
enum class Fit : std::uint8_t { lost, subnormal, normal };

/// Of a complex number, that of the worse part.
Fit fit_of(const Number& number, DType type);

/// Whether a real number is a value of the 64-bit integer `type`, and so large that its neighbours
/// there are not doubles.
bool is_long_integer(const Number& number, DType type);

template <Element T> T number_as(const Number& number) {
  T value;
  std::memcpy(static_cast<void*>(&value), cast_number(number, detail::dtype_of<T>).bits.data(),
              sizeof value);
  return value;
}

} // namespace afx
