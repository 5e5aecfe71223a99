#pragma once

// The back ends sort only lines of unsigned keys.

#include "lower/routes.hpp"
#include "support/number.hpp"

namespace afx::lower {

/// A one-to-one map from elements to unsigned integers in the same order.
class Keys {
public:
  explicit Keys(DType type)
      : type_(type), key_(detail::integer_type(std::max(size_of(type), 4), false)),
        sign_(std::uint64_t{1} << (8 * size_of(key_) - 1)) {}

  Value of(const Value& x) const {
    if (!is_inexact(type_))
      return is_signed_integer(type_) ? cast(x, key_) ^ sign_ : graph::copy(cast(x, key_));
    const Value bits = graph::bit_cast(widened(x), key_);
    return where(isnan(x), sign_ + (sign_ - 1), where(bits >= number(sign_), ~bits, bits ^ sign_));
  }

  /// The two zeros get one key.
  Value of_equals(const Value& x) const { return of(is_inexact(type_) ? x + 0 : x); }

  Value elements(const Value& keys) const {
    if (!is_inexact(type_)) return cast(is_signed_integer(type_) ? keys ^ sign_ : keys, type_);
    return cast(graph::bit_cast(where(keys >= number(sign_), keys ^ sign_, ~keys),
                                promote(type_, DType::float32)),
                type_);
  }

private:
  Number number(std::uint64_t value) const { return cast_number(value, key_); }

  DType type_;
  DType key_;
  std::uint64_t sign_;
};

/// For each place along an axis, the int64 position of the key that a stable sort puts there.
Value order_of(Value keys, int axis);
Value sorted_along(const Value& x, int axis);

} // namespace afx::lower
