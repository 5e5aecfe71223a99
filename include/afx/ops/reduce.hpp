#pragma once

// Reductions: `sum(x)`, `sum(x, 0)`, `sum(x, axis(0, 2), keepdims)`.

#include <afx/expr/array.hpp>
#include <afx/ops/axes.hpp>

#include <cstdint>

namespace afx {

namespace detail {

// clang-format off
enum class Reduction : std::uint8_t {
  sum, prod, mean, min, max, argmin, argmax, any, all, count_nonzero, norm, var, stddev
};
// clang-format on

constexpr const char* name_of(Reduction reduction) {
  constexpr std::array names{"sum", "prod", "mean",          "min",  "max", "argmin", "argmax",
                             "any", "all",  "count_nonzero", "norm", "var", "stddev"};
  return names[static_cast<std::size_t>(reduction)];
}

/// Integers are summed at 64 bits.
constexpr DType total_type(DType type) {
  if (is_inexact(type)) return type;
  return is_unsigned(type) ? DType::uint64 : DType::int64;
}

constexpr DType mean_type(DType type) { return is_inexact(type) ? type : DType::float64; }

constexpr DType reduced_type(Reduction reduction, DType type) {
  switch (reduction) {
  case Reduction::sum:
  case Reduction::prod: return total_type(type);
  case Reduction::mean: return mean_type(type);
  case Reduction::norm:
  case Reduction::var:
  case Reduction::stddev: return real_type(mean_type(type));
  case Reduction::min:
  case Reduction::max: return type;
  case Reduction::any:
  case Reduction::all: return DType::boolean;
  default: return DType::int64;
  }
}

Value reduced(Reduction reduction, Value x, const Over& over);
/// For a handle that has a promise.
Value reduced(Reduction reduction, const Handle& x, const Over& over);

template <class X> constexpr void require_ordered() {
  static_assert(!is_complex(type_of<X>), "afx: complex numbers have no order; write abs(x)");
}

template <Reduction R, class X, class... As> auto reduction(X&& x, const As&... arguments) {
  if constexpr (R >= Reduction::min && R <= Reduction::argmax) require_ordered<X>();
  const Over axes = detail::over(arguments...);
  return detail::wrap<reduced_type(R, type_of<X>), reduced_kind<As...>(kind_of<X>)>(
      Access::handle(x).promised() != nullptr
          ? detail::reduced(R, Access::handle(x), axes)
          : detail::reduced(R, detail::value_of(std::forward<X>(x)), axes));
}

} // namespace detail

#define AFX_REDUCTION(name)                                                                        \
  template <ArrayLike X, class... As>                                                              \
    requires detail::OverArguments<As...>                                                          \
  auto name(X&& x, As... over) {                                                                   \
    return detail::reduction<detail::Reduction::name>(std::forward<X>(x), over...);                \
  }

// `max(x, 0)` reads as both a clamp and a reduction, so these take axis(...) only.
#define AFX_EXTREME(name)                                                                          \
  template <ArrayLike X, class... As>                                                              \
    requires(detail::OverArguments<As...> && !(detail::Integer<As> || ...))                        \
  auto name(X&& x, As... over) {                                                                   \
    return detail::reduction<detail::Reduction::name>(std::forward<X>(x), over...);                \
  }                                                                                                \
  template <class X, class Y, class... Rest>                                                       \
    requires detail::Operands<X, Y>                                                                \
  Array<float> name(X&& /*x*/, Y&& /*y*/, Rest... /*rest*/) {                                      \
    static_assert(detail::never<X>, "afx: " #name "(x, y) is ambiguous; write " #name              \
                                    "imum(x, y) or " #name "(x, axis(0))");                        \
    return {};                                                                                     \
  }

// clang-format off
AFX_REDUCTION(sum) AFX_REDUCTION(prod) AFX_REDUCTION(mean)
AFX_EXTREME(min) AFX_EXTREME(max) AFX_REDUCTION(argmin) AFX_REDUCTION(argmax)
AFX_REDUCTION(any) AFX_REDUCTION(all) AFX_REDUCTION(count_nonzero)
/// The square root of the sum of squared magnitudes: Euclidean, or Frobenius for a matrix.
AFX_REDUCTION(norm)

#undef AFX_REDUCTION
#undef AFX_EXTREME

/// In one pass: `var(x, 0, ddof(1))`.
template <ArrayLike X, class... As>
    // clang-format on
  requires detail::SpreadArguments<As...>
auto var(X&& x, As... over) {
  return detail::reduction<detail::Reduction::var>(std::forward<X>(x), over...);
}

template <ArrayLike X, class... As>
  requires detail::SpreadArguments<As...>
auto stddev(X&& x, As... over) {
  return detail::reduction<detail::Reduction::stddev>(std::forward<X>(x), over...);
}

} // namespace afx
