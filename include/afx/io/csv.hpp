#pragma once

#include <afx/expr/array.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace afx {

/// What load_csv() should not work out from the file.
struct CsvOptions {
  /// ' ' stands for any run of blanks.
  std::optional<char> delimiter = {};
  /// '.' or ','.
  std::optional<char> decimal = {};
  /// Lines to pass over, whatever they hold.
  std::int64_t skip_rows = 0;
  /// If not, the first row is data, and a title or a header above the numbers is an error.
  bool detect_header = true;
  /// Those to read, counted from 0. Empty: all.
  std::vector<std::int64_t> columns = {};
  std::optional<std::int64_t> max_rows = {};
  /// Starts a comment, at the start of a line or after a blank. Lines that start with '#' are
  /// comments anyway.
  std::optional<char> comment = {};
  /// Whether a row of empty cells, such as `,,`, is a row of NaN or is passed over.
  std::optional<bool> keep_empty_rows = {};
};

/// How save_csv() writes.
struct CsvFormat {
  char delimiter = ',';
  char decimal = '.';
  /// A name for each column. Empty: no header.
  std::vector<std::string> header = {};
};

namespace detail {
Value csv_contents(DType type, const std::string& path, const CsvOptions& options);
void write_csv(const std::string& path, Value x, const CsvFormat& format);
} // namespace detail

/// A table of numbers, a row a line. What is wrong or ambiguous is an IoError that names the line,
/// the column and the option that settles it.
template <detail::Real T>
Matrix<T> load_csv(const std::string& path, const CsvOptions& options = {}) {
  return detail::Access::make<T, detail::Kind::matrix>(
      detail::csv_contents(detail::dtype_of<T>, path, options));
}

/// Writes a matrix, or a vector as one column, with the fewest digits that read back exactly.
/// load_csv() never takes its header for a row, or a row for its header.
template <ArrayLike X>
  requires detail::Real<detail::ElementOf<X>>
void save_csv(const std::string& path, const X& x, const CsvFormat& format = {}) {
  detail::write_csv(path, detail::value_of(x), format);
}

} // namespace afx
