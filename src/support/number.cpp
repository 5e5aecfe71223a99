#include "support/number.hpp"

#include "support/float_mode.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>

namespace afx {

Number number_at(const void* element, DType type) {
  Number number;
  number.type = type;
  std::memcpy(number.bits.data(), element, size_of(type));
  return number;
}

Number cast_number(const Number& number, DType type) {
  if (number.type == type) return number;
  const DefaultFloatMode mode;
  return visit_type(number.type, [&](auto from) {
    std::memcpy(&from, number.bits.data(), sizeof from);
    return visit_type(type, [&]<class To>(To to) {
      to = prelude::cast<To>(from);
      return number_at(&to, type);
    });
  });
}

Fit fit_of(const Number& number, DType type) {
  const DefaultFloatMode mode;
  const DType real = real_type(type);
  const double least_normal = real == DType::float16 ? 0x1p-14 : 0x1p-126;
  const auto fit = [&](double part) {
    const auto stored = number_as<double>(cast_number(part, real));
    if (stored == part) return Fit::normal;
    if (stored == 0 || std::isinf(stored)) return Fit::lost;
    return std::abs(stored) < least_normal ? Fit::subnormal : Fit::normal;
  };
  const auto parts = number_as<std::complex<double>>(number);
  return std::min(fit(parts.real()), fit(parts.imag()));
}

bool is_long_integer(const Number& number, DType type) {
  if ((type != DType::int64 && type != DType::uint64) ||
      category(number.type) != detail::Category::real)
    return false;
  const auto value = number_as<double>(number);
  return std::abs(value) >= 0x1p53 && value >= (type == DType::int64 ? -0x1p63 : 0) &&
         value < (type == DType::int64 ? 0x1p63 : 0x1p64);
}

Number detail::convert(const Number& number, DType type) {
  const Number result = cast_number(number, type);
  if (category(number.type) != Category::integer || category(type) != Category::integer)
    return result;
  const auto is_negative = [](const Number& n) {
    return is_signed_integer(n.type) && number_as<int64_t>(n) < 0;
  };
  if (number_as<int64_t>(result) != number_as<int64_t>(number) ||
      is_negative(result) != is_negative(number))
    fail<ValueError>("the number {} does not fit in {}",
                     is_negative(number) ? std::to_string(number_as<int64_t>(number))
                                         : std::to_string(number_as<std::uint64_t>(number)),
                     text(type));
  return result;
}

float16::float16(double value) : bits_(prelude::cast<prelude::Half>(value).bits) {}
float16::operator float() const { return prelude::widen(prelude::Half{bits_}); }

bf16::bf16(double value) : bits_(prelude::cast<prelude::BFloat>(value).bits) {}
bf16::operator float() const { return prelude::widen(prelude::BFloat{bits_}); }

} // namespace afx
