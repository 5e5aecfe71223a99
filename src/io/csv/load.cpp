#include "graph/transfer.hpp"
#include "io/csv/spelling.hpp"
#include "io/csv/survey.hpp"
#include "io/elements.hpp"
#include "io/files.hpp"
#include "support/number.hpp"

#include <algorithm>
#include <limits>

namespace afx::io {
namespace {

/// Reads cells as S, which is the element type or a wider one of its kind.
template <class S> class CsvReader {
public:
  CsvReader(Table table, DType type, const CsvOptions& options)
      : table_(std::move(table)), rows_(table_.rows), type_(type), options_(options) {}

  Value read() && {
    // Growing by steps would take as long as parsing. A value has at least one character.
    const std::string_view rest = rows_.rest();
    const int64_t lines = std::min<int64_t>(std::count(rest.begin(), rest.end(), '\n') + 2,
                                            options_.max_rows.value_or(INT64_MAX));
    values_.reserve(std::min(lines * std::ssize(table_.columns), std::ssize(rest)));
    for (; !rows_.cells().empty() && count_ != options_.max_rows; rows_.next(), ++count_) {
      check_width();
      for (const int64_t column : table_.columns) values_.push_back(value_at(column));
    }
    return as_requested(graph::upload(detail::dtype_of<S>, {count_, table_.columns.size()},
                                      default_device(), values_.data()),
                        type_);
  }

private:
  void check_width() const {
    const std::vector<Cell>& cells = rows_.cells();
    const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
    if (std::ssize(cells) >= table_.width &&
        std::all_of(cells.begin() + table_.width, cells.end(), is_empty))
      return;
    const bool may_be_fractions =
        rows_.delimiter() == ',' && table_.width <= 2 && cells.size() <= 2;
    fail<IoError>("line {}: {} values, where {} are expected; {}{}", rows_.line(), cells.size(),
                  table_.width,
                  may_be_fractions ? "if commas mark fractions, set CsvOptions::decimal; " : "",
                  row_advice());
  }

  S value_at(int64_t column) const {
    const std::string_view cell = rows_.cells()[column].text;
    if (table_.decimal == '.' || cell.find('.') == cell.npos)
      if (const auto value = parsed<S>(cell); value && fits(*value)) return *value;

    const auto number = respelled(cell, table_.decimal);
    if (!number && !is_missing(cell)) refuse_cell(rows_, column, complaint_about(cell));
    if constexpr (std::floating_point<S>) {
      return number ? *parsed<S>(*number) : std::numeric_limits<S>::quiet_NaN();
    } else {
      if (!number) refuse_cell(rows_, column, "is missing, and only floats have NaN");
      const auto value = whole(*number);
      if (!value || !fits(*value))
        refuse_cell(rows_, column, fmt::format("does not fit in {}", text(type_)));
      return *value;
    }
  }

  /// Such as 2.0 or 1e3. A long double holds every 64-bit integer.
  static std::optional<S> whole(const std::string& number) {
    const auto value = parsed<long double>(number);
    using Limits = std::numeric_limits<S>;
    if (!value || *value != std::trunc(*value) || *value < Limits::min() || *value > Limits::max())
      return std::nullopt;
    return static_cast<S>(*value);
  }

  bool fits(S value) const {
    if constexpr (std::same_as<S, int64_t>)
      return type_ == DType::int64 || number_as<int64_t>(cast_number(value, type_)) == value;
    return true;
  }

  std::string complaint_about(std::string_view cell) const {
    if (is_number(cell))
      return fmt::format("does not have the decimal mark '{}' (CsvOptions::decimal)",
                         table_.decimal);
    return fmt::format("is not a number; to leave the column out, set CsvOptions::columns; {}",
                       row_advice());
  }

  std::string row_advice() const {
    const std::string skip = fmt::format(
        "if the table starts later, set CsvOptions::skip_rows to {}",
        rows_.line() - (count_ > 0 && std::ssize(rows_.cells()) > table_.width ? 1 : 0));
    const std::string stop =
        fmt::format("if the table has ended, set CsvOptions::max_rows to {}", count_);
    return count_ == 0 ? skip : count_ > 3 ? stop : skip + "; " + stop;
  }

  Table table_;
  Records& rows_;
  DType type_;
  const CsvOptions& options_;
  int64_t count_ = 0;
  std::vector<S> values_;
};

} // namespace
} // namespace afx::io

afx::detail::Value afx::detail::csv_contents(DType type, const std::string& path,
                                             const CsvOptions& options) {
  io::require_valid_marks("load_csv", options.delimiter, options.decimal);
  const auto is_invalid = [](int64_t column) { return column < 0 || column == INT64_MAX; };
  if (options.skip_rows < 0 || options.max_rows.value_or(0) < 0 ||
      std::any_of(options.columns.begin(), options.columns.end(), is_invalid))
    throw ValueError("load_csv: skip_rows, max_rows and columns count from 0, and one is negative");

  return io::about_file("load_csv", path, [&] {
    const std::string contents = io::read_text(path);
    Value x;
    io::visit_table_type(type < DType::uint64 ? DType::int64 : type, [&]<class S>(S) {
      x = io::CsvReader<S>(io::survey(contents, options), type, options).read();
    });
    return x;
  });
}
