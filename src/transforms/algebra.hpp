#pragma once

// Small pieces that the rules are written with.

#include "transforms/step.hpp"

#include <afx/linalg/product.hpp>
#include <afx/ops/view.hpp>

namespace afx::transforms {

/// See Op::chain_multiply.
inline Value chained(const Argument& x, const Argument& y) {
  return apply(Op::chain_multiply, {x, y});
}
inline Value negated(const Value& x) { return apply(Op::negative, {x}); }
/// Null stands for zero.
inline Value plus(const Value& a, const Value& b) {
  return is_null(a) ? b : is_null(b) ? a : a + b;
}

inline Value adjoint(Value a) { return transposed(std::move(a), true); }
inline Value matmul(Value a, Value b) { return detail::product(std::move(a), std::move(b)); }
inline Value lower(Value a, int64_t offset = 0) {
  return triangle(std::move(a), Op::greater_equal, offset);
}
inline Value upper(Value a, int64_t offset = 0) {
  return triangle(std::move(a), Op::less_equal, offset);
}

detail::Compressed with_entries(const whole::SparseProduct& product, Value entries);

} // namespace afx::transforms
