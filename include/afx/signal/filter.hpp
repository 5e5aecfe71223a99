#pragma once

#include <afx/expr/array.hpp>
#include <afx/ops/axes.hpp>

namespace afx {

namespace detail {
Value recursively_filtered(const Value& b, const Value& a, const Value& x, Axis axis);
} // namespace detail

/// The y with `a[0] y[t] + a[1] y[t - 1] + ... = b[0] x[t] + b[1] x[t - 1] + ...`, from rest. b and
/// a are lists with the element type of x.
template <Element T, detail::Kind K>
auto lfilter(const Array<std::type_identity_t<T>>& b, const Array<std::type_identity_t<T>>& a,
             const BasicArray<T, K>& x, detail::Axis axis = -1) {
  static_assert(detail::is_inexact(detail::dtype_of<T>),
                "afx: lfilter takes a floating or complex signal; write cast<double>(x)");
  return detail::like<T, K>(detail::recursively_filtered(detail::value_of(b), detail::value_of(a),
                                                         detail::value_of(x), axis));
}

} // namespace afx
