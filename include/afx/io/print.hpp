#pragma once

#include <afx/expr/array.hpp>

#include <iosfwd>

namespace afx {

namespace detail {
std::ostream& print(std::ostream& out, const Value& x);
} // namespace detail

/// Prints as NumPy's print() does. Of a large array only the corners are read.
template <Element T, detail::Kind K>
std::ostream& operator<<(std::ostream& out, const BasicArray<T, K>& x) {
  return detail::print(out, detail::value_of(x));
}

} // namespace afx
