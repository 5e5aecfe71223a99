#pragma once

#include <afx/expr/array.hpp>

#include <string_view>
#include <vector>

namespace afx {

namespace detail {

Value einstein_sum(std::string_view subscripts, const std::vector<Value>& operands);

template <class... Xs> constexpr DType promoted() {
  DType type = DType::boolean;
  ((type = promote(type, type_of<Xs>)), ...);
  return type;
}

} // namespace detail

/// `einsum("bij,bjk->bik", a, b)`, in NumPy's notation. Operands are contracted in pairs, the
/// cheapest first, and those that are matrix products go to BLAS.
template <ArrayLike X, ArrayLike... Xs>
auto einsum(std::string_view subscripts, X&& x, Xs&&... xs) {
  return detail::wrap<detail::promoted<X, Xs...>(), detail::Kind::array>(
      detail::einstein_sum(subscripts, {detail::value_of(std::forward<X>(x)),
                                        detail::value_of(std::forward<Xs>(xs))...}));
}

} // namespace afx
