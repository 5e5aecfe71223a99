#pragma once

#include "ir/primitives.hpp"
#include "support/fields.hpp"

#include <ranges>

namespace afx::prim {

/// Shows `visitor` all that is in an attribute, or in a primitive: each scalar, SymInt, Number and
/// IndexMap, and the length of each list whose type leaves that open. A Gemm is not for this.
template <class T, class Visitor> void for_each_attribute(const T& x, Visitor&& visitor) {
  if constexpr (std::is_scalar_v<T> || detail::OneOf<T, SymInt, Number, IndexMap>) {
    visitor(x);
  } else if constexpr (std::ranges::range<T>) {
    if constexpr (!std::is_aggregate_v<T>) visitor(static_cast<int>(std::ranges::distance(x)));
    for (const auto& item : x) for_each_attribute(item, visitor);
  } else if constexpr (requires { x.has_value(); }) {
    visitor(x.has_value());
    if (x) for_each_attribute(*x, visitor);
  } else if constexpr (std::same_as<T, Primitive>) {
    std::visit([&](const auto& primitive) { for_each_attribute(primitive, visitor); }, x);
  } else if constexpr (!std::same_as<T, Gemm>) {
    std::apply([&](const auto&... fields) { (for_each_attribute(fields, visitor), ...); },
               fields_of(x));
  }
}

} // namespace afx::prim
