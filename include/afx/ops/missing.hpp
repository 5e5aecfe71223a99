#pragma once

// Reductions that skip NaN. Of nothing else, a sum is 0, a product 1, a position an error, and the
// others are NaN.

#include <afx/ops/reduce.hpp>

namespace afx {

namespace detail {

Value reduced_without_nan(const char* name, Reduction reduction, const Value& x, const Over& over);
Value quantile_without_nan(const char* name, const Value& x, double fraction, const Over& over);

template <Reduction R, class T, Kind K, class... As>
auto reduction_without_nan(const char* name, const BasicArray<T, K>& x, const As&... over) {
  if constexpr (R >= Reduction::min && R <= Reduction::argmax) require_ordered<T>();
  return detail::wrap<reduced_type(R, dtype_of<T>), reduced_kind<As...>(K)>(
      detail::reduced_without_nan(name, R, detail::value_of(x), detail::over(over...)));
}

} // namespace detail

#define AFX_WITHOUT_NAN(name, reduction, Arguments)                                                \
  template <Element T, detail::Kind K, class... As>                                                \
    requires detail::Arguments<As...>                                                              \
  auto name(const BasicArray<T, K>& x, As... over) {                                               \
    return detail::reduction_without_nan<detail::Reduction::reduction>(#name, x, over...);         \
  }

// clang-format off
AFX_WITHOUT_NAN(nansum, sum, OverArguments)       AFX_WITHOUT_NAN(nanprod, prod, OverArguments)
AFX_WITHOUT_NAN(nanmin, min, OverArguments)       AFX_WITHOUT_NAN(nanmax, max, OverArguments)
AFX_WITHOUT_NAN(nanargmin, argmin, OverArguments) AFX_WITHOUT_NAN(nanargmax, argmax, OverArguments)
AFX_WITHOUT_NAN(nanvar, var, SpreadArguments)     AFX_WITHOUT_NAN(nanstd, stddev, SpreadArguments)
AFX_WITHOUT_NAN(nanmean, mean, OverArguments)

#undef AFX_WITHOUT_NAN

template <Element T, detail::Kind K, class... As>
                    // clang-format on
  requires detail::OverArguments<As...>
auto nanquantile(const BasicArray<T, K>& x, double fraction, As... over) {
  detail::require_ordered<T>();
  return detail::wrap<detail::mean_type(detail::dtype_of<T>), detail::reduced_kind<As...>(K)>(
      detail::quantile_without_nan("nanquantile", detail::value_of(x), fraction,
                                   detail::over(over...)));
}

template <Element T, detail::Kind K, class... As>
  requires detail::OverArguments<As...>
auto nanmedian(const BasicArray<T, K>& x, As... over) {
  return afx::nanquantile(x, 0.5, over...);
}

} // namespace afx
