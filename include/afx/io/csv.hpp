#pragma once

#include <afx/expr/array.hpp>
#include <afx/ops/make.hpp>

#include <cstdint>
#include <string>

namespace afx {

struct CsvOptions {
  char delimiter = ',';
  /// Lines to pass over before the numbers, such as a header.
  std::int64_t skip_rows = 0;
};

namespace detail {
Value csv_contents(DType type, const std::string& path, const CsvOptions& options);
} // namespace detail

/// A table of numbers, a row a line. Anything else is an IoError that names the line and column.
template <detail::Real T>
Matrix<T> load_csv(const std::string& path, const CsvOptions& options = {}) {
  return detail::Access::make<T, detail::Kind::matrix>(
      detail::csv_contents(detail::dtype_of<T>, path, options));
}

} // namespace afx
