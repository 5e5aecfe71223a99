#pragma once

#include <afx/expr/array.hpp>

#include <string>

namespace afx {

namespace detail {
Value market_contents(DType type, const std::string& path);
void write_market(const std::string& path, Value x);
} // namespace detail

/// A Matrix Market file of any format, field and symmetry. Entries at one place are summed.
template <Element T> Matrix<T> load_matrix_market(const std::string& path) {
  return detail::Access::make<T, detail::Kind::matrix>(
      detail::market_contents(detail::dtype_of<T>, path));
}

/// Writes a matrix, or a vector as one column, in the `array` format.
template <ArrayLike X> void save_matrix_market(const std::string& path, const X& x) {
  detail::write_market(path, detail::value_of(x));
}

} // namespace afx
