#pragma once

// Operators on graph values, so that a composed operation reads as its formula.

#include "graph/build.hpp"

namespace afx::ops {

using graph::apply;
using graph::Argument;
using graph::cast;
using graph::Value;

#define AFX_BINARY(function, op)                                                                   \
  template <class A, class B>                                                                      \
    requires detail::OneOf<Value, A, B>                                                            \
  Value function(const A& a, const B& b) {                                                         \
    return apply(Op::op, {a, b});                                                                  \
  }

// clang-format off
AFX_BINARY(operator+, add) AFX_BINARY(operator-, subtract)
AFX_BINARY(operator*, multiply) AFX_BINARY(operator/, divide)
AFX_BINARY(operator==, equal) AFX_BINARY(operator!=, not_equal)
AFX_BINARY(operator<, less) AFX_BINARY(operator<=, less_equal)
AFX_BINARY(operator>, greater) AFX_BINARY(operator>=, greater_equal)
AFX_BINARY(operator&, bitwise_and) AFX_BINARY(operator|, bitwise_or)
AFX_BINARY(operator^, bitwise_xor)
AFX_BINARY(operator<<, bitwise_left_shift) AFX_BINARY(operator>>, bitwise_right_shift)
AFX_BINARY(minimum, minimum) AFX_BINARY(maximum, maximum) AFX_BINARY(scalbn, scalbn)

#undef AFX_BINARY

inline Value operator~(const Value& x) { return apply(Op::bitwise_invert, {x}); }
// clang-format on
inline Value abs(const Value& x) { return apply(Op::abs, {x}); }
inline Value conjugated(const Value& x) { return is_complex(x->type) ? apply(Op::conj, {x}) : x; }
inline Value exponent(const Value& x) { return apply(Op::exponent, {x}); }
inline Value isfinite(const Value& x) { return apply(Op::isfinite, {x}); }
inline Value isinf(const Value& x) { return apply(Op::isinf, {x}); }
inline Value isnan(const Value& x) { return apply(Op::isnan, {x}); }
inline Value real_part(const Value& x) { return is_complex(x->type) ? apply(Op::real, {x}) : x; }
inline Value imaginary_part(const Value& x) { return apply(Op::imag, {x}); }
inline Value floor(const Value& x) { return apply(Op::floor, {x}); }
inline Value sqrt(const Value& x) { return apply(Op::sqrt, {x}); }
inline Value exp(const Value& x) { return apply(Op::exp, {x}); }
inline Value log(const Value& x) { return apply(Op::log, {x}); }
inline Value sin(const Value& x) { return apply(Op::sin, {x}); }
inline Value cos(const Value& x) { return apply(Op::cos, {x}); }

inline Value where(const Value& condition, const Argument& x, const Argument& y) {
  return apply(Op::where, {condition, x, y});
}

inline Value clip(const Value& x, int64_t low, int64_t high) {
  return minimum(maximum(x, low), high);
}

} // namespace afx::ops
