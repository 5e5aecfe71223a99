#pragma once

// The members of a small aggregate, without naming them, so that none can be forgotten.

#include <tuple>
#include <type_traits>

namespace afx {

/// A tuple of references. An aggregate has as many fields as it takes initialisers, and the
/// structured binding does not compile unless that count is right.
template <class T>
  requires std::is_aggregate_v<T>
constexpr auto fields_of([[maybe_unused]] T& x) {
#define AFX_TIE(...)                                                                               \
  {                                                                                                \
    auto& [__VA_ARGS__] = x;                                                                       \
    return std::tie(__VA_ARGS__);                                                                  \
  }
  // clang-format off
  if constexpr (std::is_empty_v<T>) return std::tuple();
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}, {}}; }) AFX_TIE(a, b, c, d, e, f, g)
  else if constexpr (requires { T{{}, {}, {}, {}, {}, {}}; }) AFX_TIE(a, b, c, d, e, f)
  else if constexpr (requires { T{{}, {}, {}, {}, {}}; }) AFX_TIE(a, b, c, d, e)
  else if constexpr (requires { T{{}, {}, {}, {}}; }) AFX_TIE(a, b, c, d)
  else if constexpr (requires { T{{}, {}, {}}; }) AFX_TIE(a, b, c)
  else if constexpr (requires { T{{}, {}}; }) AFX_TIE(a, b)
  else AFX_TIE(a)
  // clang-format on
#undef AFX_TIE
}

} // namespace afx
