#include "graph/transfer.hpp"
#include "io/csv/census.hpp"
#include "io/csv/gaps.hpp"
#include "io/csv/spelling.hpp"
#include "io/csv/survey.hpp"
#include "io/elements.hpp"
#include "io/files.hpp"
#include "support/number.hpp"

#include <algorithm>
#include <limits>

namespace afx::io {
namespace {

/// Other marks than the usual ones also start values, such as $5 and <LOD, and so need prose.
bool may_be_comment(std::string_view line) {
  if (line.find_first_of("%!;") == 0 || line.starts_with("//")) return true;
  return line.find_first_of("/*'$&@:|\\") == 0 &&
         line.find(' ') == line.find_first_not_of(line[0]) && !has_digit(line) &&
         kind_of(line) == CellKind::name;
}

/// Whether a comment may follow a number here. The marks in `5 %` and `Item #1` start none.
bool may_end_in_comment(std::string_view line, std::size_t at) {
  if (line[at] != '#' && line[at] != '%' && line[at] != '!') return false;
  const std::size_t before = line.find_last_not_of(" \t", at - 1);
  const std::size_t after = line.find_first_not_of(' ', at + 1);
  return before < at - 1 && (is_digit(line[before]) || line[before] == '.') && after != line.npos &&
         line.find_first_of(",;\t|", after) != after;
}

/// Reads cells as S, which is the element type or a wider one of its kind.
template <class S> class CsvReader {
public:
  CsvReader(Table table, DType type, const CsvOptions& options)
      : table_(std::move(table)), rows_(table_.rows), gaps_(table_, options), type_(type),
        options_(options) {}

  Value read() && {
    // Growing by steps would take as long as parsing. A value has at least one character.
    const std::string_view rest = rows_.rest();
    const int64_t lines = std::min<int64_t>(std::count(rest.begin(), rest.end(), '\n') + 2,
                                            options_.max_rows.value_or(INT64_MAX));
    values_.reserve(std::min(lines * std::ssize(table_.columns), std::ssize(rest)));
    for (; !is_full(); rows_.next(), ++count_) {
      if (!rows_.gap().text.empty()) settle_gap();
      if (rows_.cells().empty() || is_full()) break;
      check_width();
      for (const int64_t column : table_.columns) values_.push_back(value_at(column));
    }
    return as_requested(graph::upload(detail::dtype_of<S>, {count_, table_.columns.size()},
                                      default_device(), values_.data()),
                        type_);
  }

private:
  bool is_full() const { return count_ == options_.max_rows; }

  void settle_gap() {
    gaps_.require_sure_comments(rows_.gap(), count_ > 0 || table_.has_header);
    const EmptyRows empty =
        rows_.empty_rows().count > 0 ? rows_.empty_rows() : gaps_.blank_rows(rows_.gap());
    if (empty.count > 0) settle_empty_rows(empty);
  }

  /// pandas writes a row of NaN as `,,`, and a spreadsheet writes a gap in the same way.
  void settle_empty_rows(const EmptyRows& empty) {
    const bool is_inside = (count_ > 0 || table_.has_header) && !rows_.cells().empty();
    if (!options_.keep_empty_rows && is_inside &&
        (rows_.delimiter() != '\t' || std::cmp_greater_equal(empty.most_cells, table_.width)))
      fail<IoError>("line {}: its cells are empty; set CsvOptions::keep_empty_rows to true for a "
                    "row of NaN, or to false to pass over it",
                    empty.first_line);
    if (options_.keep_empty_rows != true) return;
    if (!std::floating_point<S>)
      fail<IoError>("line {}: its cells are empty, and only floats have NaN", empty.first_line);
    for (int64_t i = 0; i < empty.count && !is_full(); ++i, ++count_)
      values_.insert(values_.end(), table_.columns.size(), std::numeric_limits<S>::quiet_NaN());
  }

  void check_width() {
    const std::vector<Cell>& cells = rows_.cells();
    const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
    if (std::ssize(cells) >= table_.width
            ? std::all_of(cells.begin() + table_.width, cells.end(), is_empty)
            : rows_.try_blanks(table_.width))
      return;
    const char delimiter = rows_.delimiter();
    const char* advice = "";
    if (delimiter == ',' && table_.width <= 2 && cells.size() <= 2)
      advice = "if commas mark fractions, set CsvOptions::decimal; ";
    else if (delimiter == '\t' && !options_.delimiter)
      advice = "if any run of tabs and blanks parts columns, set CsvOptions::delimiter to ' '; ";
    const auto message = comment_advice().value_or(advice + row_advice());
    fail<IoError>("line {}: {}, where {} {} expected; {}", rows_.line(), values_in(rows_),
                  table_.width, table_.width == 1 ? "is" : "are", message);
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
    if (const auto advice = comment_advice()) return "is not a number; " + *advice;
    return fmt::format("is not a number; to leave the column out, list the others in "
                       "CsvOptions::columns, counting from 0; {}",
                       row_advice());
  }

  /// If the row has a mark that may start a comment.
  std::optional<std::string> comment_advice() const {
    // A spreadsheet's #REF! and Fortran's **** are values that failed, and their row must stay.
    const CellKind first = kind_of(rows_.cells()[0].text);
    if (rows_.text().starts_with('#') ||
        (first == CellKind::filler && std::ssize(rows_.cells()) == table_.width))
      return std::nullopt;
    std::string_view text = rows_.text();
    std::string_view line = take_line(text);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    for (std::size_t at = 0; at < line.size(); ++at)
      if (line[at] != rows_.delimiter() && line[at] != options_.comment &&
          (at == 0 ? may_be_comment(line) : may_end_in_comment(line, at)))
        return fmt::format("if '{0}' starts a comment, set CsvOptions::comment to '{0}'; {1}",
                           line[at], row_advice());
    return std::nullopt;
  }

  std::string row_advice() const {
    const bool may_start_here = count_ > 0 && std::ssize(rows_.cells()) > table_.width;
    const std::string skip =
        fmt::format("if the table starts later, set CsvOptions::skip_rows to {}",
                    may_start_here ? rows_.line() - 1 : rows_.last_line());
    const std::string stop =
        fmt::format("if the table has ended, set CsvOptions::max_rows to {}", count_);
    return count_ == 0 ? skip : count_ > 3 ? stop : skip + "; " + stop;
  }

  Table table_;
  Records& rows_;
  Gaps gaps_;
  DType type_;
  const CsvOptions& options_;
  int64_t count_ = 0;
  std::vector<S> values_;
};

} // namespace
} // namespace afx::io

afx::detail::Value afx::detail::csv_contents(DType type, const std::string& path,
                                             const CsvOptions& options) {
  io::require_valid_marks("load_csv", options.delimiter, options.decimal, options.comment);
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
