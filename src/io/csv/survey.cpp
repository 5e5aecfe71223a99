#include "io/csv/survey.hpp"

#include "io/csv/census.hpp"
#include "io/csv/dialect.hpp"
#include "io/csv/numbered_header.hpp"
#include "io/csv/preamble.hpp"
#include "io/files.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace afx::io {
namespace {

/// The columns from `first` up to `end`, as CsvOptions::columns would list them.
std::string column_list(int64_t first, int64_t end) {
  if (end - first > 4) return fmt::format("{{{}, {}, ..., {}}}", first, first + 1, end - 1);
  std::vector<int64_t> columns(end - first);
  std::iota(columns.begin(), columns.end(), first);
  return fmt::format("{{{}}}", fmt::join(columns, ", "));
}

class Surveyor {
public:
  Surveyor(std::string_view text, const CsvOptions& options)
      : options_(options), most_rows_(options.max_rows.value_or(INT64_MAX)),
        table_{records_after_skipping(text)} {}

  Table survey() && {
    rows_.next();
    if (options_.detect_header) heading_ = pass_preamble(rows_, options_);
    if (Records next = rows_; next.next()) rows_.try_blanks(next.cells().size());
    if (heading_.cells.empty()) adopt_skipped_header();
    table_.has_header = heading_.covers(rows_);
    if (options_.detect_header && !table_.has_header) pass_numbered_header();
    require_sure_delimiter();

    const int64_t first = find_edges();
    if (options_.columns.empty()) {
      if (!rows_.cells().empty()) require_sure_columns(first);
      table_.columns.resize(std::max<int64_t>(table_.width - first, 0));
      std::iota(table_.columns.begin(), table_.columns.end(), first);
    } else {
      table_.columns = options_.columns;
      table_.width = std::max(table_.width, std::ranges::max(table_.columns) + 1);
    }
    table_.decimal = options_.decimal ? *options_.decimal : find_decimal(rows_, table_.columns);
    return std::move(table_);
  }

private:
  Records records_after_skipping(std::string_view text) {
    std::optional<char> delimiter = options_.delimiter;
    const bool is_declared = text.starts_with("sep=") && text.find_first_of("\r\n") == 5; // Excel
    if (is_declared && !delimiter) delimiter = text[4];
    const int64_t declaration = is_declared ? 1 : 0;
    int64_t lines = 0;
    for (; lines < std::max(options_.skip_rows, declaration) && !text.empty(); ++lines)
      if (const std::string_view line = take_line(text); lines >= declaration) last_skipped_ = line;
    return {text, lines, delimiter ? *delimiter : find_delimiter(text, lines, options_),
            options_.comment};
  }

  /// If CsvOptions::skip_rows ends on a line as wide as the table, that is its header.
  void adopt_skipped_header() {
    Records skipped(last_skipped_, 0, rows_.delimiter(), options_.comment);
    skipped.next();
    is_header_skipped_ = !rows_.cells().empty() && Heading{skipped.cells()}.covers(rows_);
    if (is_header_skipped_) heading_ = {skipped.cells()};
  }

  void pass_numbered_header() {
    const Role role = role_of(rows_, most_rows_);
    if (role == Role::header) {
      heading_ = {rows_.cells(), rows_.last_line(), rows_.text()};
      table_.has_header = true;
      rows_.next();
    }
    if (role != Role::ambiguous || !Census(rows_, options_.columns).is_data()) return;
    const bool has_labels = rows_.cells()[0].text.empty() && options_.columns.empty();
    fail<IoError>(
        "line {}: this row may be a header of numbers; if so, set CsvOptions::skip_rows to {}{}; "
        "if it is data, set CsvOptions::detect_header to false{}",
        rows_.line(), rows_.last_line(),
        has_labels ? ", and to leave out the row labels, CsvOptions::columns to " +
                         column_list(1, std::ssize(rows_.cells()))
                   : "",
        heading_.cells.empty() ? "" : fmt::format(" and skip_rows to {}", rows_.line() - 1));
  }

  void require_sure_delimiter() const {
    const bool is_guessed = !options_.delimiter;
    const bool has_names = !heading_.cells.empty() && !is_header_skipped_;
    if (is_guessed && rows_.delimiter() == ',' && !options_.decimal)
      refuse_lone_decimal_commas(rows_, has_names && heading_.cells.size() == 1);
    if (is_guessed && rows_.delimiter() == ' ')
      refuse_lone_grouped_numbers(rows_, has_names && !table_.has_header);
    if (has_names && (rows_.delimiter() == ' ' || (is_guessed && rows_.cells().size() == 1)))
      refuse_cells_between_blanks(rows_, heading_.text, heading_.last_line);
  }

  /// Sets the width, and returns the first column. They leave out the columns at either side that
  /// have no name and no value.
  int64_t find_edges() {
    const int64_t cells = std::ssize(rows_.cells().empty() ? heading_.cells : rows_.cells());
    int64_t first = cells;
    const auto note = [&](const std::vector<Cell>& row) {
      for (int64_t i = 0; i < std::min(cells, std::ssize(row)); ++i) {
        if (row[i].is_absent()) continue;
        first = std::min(first, i);
        table_.width = std::max(table_.width, i + 1);
      }
    };
    if (heading_.covers(rows_)) note(heading_.cells);
    Records rows = rows_;
    int64_t left = most_rows_;
    do {
      note(rows.cells());
      shortest_row_ = std::min(shortest_row_, std::ssize(rows.cells()));
    } while ((first > 0 || table_.width < cells) && --left > 0 && rows.next());
    return first;
  }

  void require_sure_columns(int64_t first) const {
    if (first >= table_.width) return;
    // Without a header, nothing tells a margin or a last delimiter from a column of NaN.
    if (!heading_.covers(rows_) && (first > 0 || shortest_row_ > table_.width))
      fail<IoError>("line {}: column {} is empty in every row; set CsvOptions::columns to {} to "
                    "leave it out, or to {} to read it as NaN",
                    rows_.line(), first > 0 ? 1 : table_.width + 1,
                    column_list(first, table_.width),
                    column_list(0, std::max(table_.width, shortest_row_)));
    if (is_header_skipped_) return;
    if (const int64_t labels = label_columns(first); labels > first)
      refuse_cell(rows_, first,
                  fmt::format("has no name above it, and may be the label of its row; set "
                              "CsvOptions::columns to {} to leave it out, or to {} to read it",
                              column_list(labels, table_.width), column_list(first, table_.width)));
    const auto names = static_cast<int64_t>(extent_of(heading_.cells));
    if (rows_.delimiter() != ' ' && table_.width > 1 && names > std::ssize(rows_.cells()))
      fail<IoError>("line {}: {}, below {} names; if those are a title, set "
                    "CsvOptions::skip_rows to {}",
                    rows_.line(), values_in(rows_), names, heading_.last_line);
  }

  /// Where the row labels end that pandas and R write under an empty name, or under none.
  int64_t label_columns(int64_t first) const {
    const std::vector<Cell>& names = heading_.cells;
    const std::vector<Cell>& cells = rows_.cells();
    if (names.empty() || cells.size() < 2) return 0;
    if (heading_.covers(rows_)) {
      // Among bare words, "" was quoted to make it a name.
      const auto is_bare_word = [](const Cell& cell) {
        return !cell.is_quoted && kind_of(cell.text) != CellKind::number;
      };
      if (names[first].is_quoted && std::ranges::any_of(names, is_bare_word)) return 0;
      const auto is_named = [](const Cell& cell) { return !cell.text.empty(); };
      const int64_t named = std::ranges::find_if(names, is_named) - names.begin();
      return named < table_.width ? named : 0;
    }
    const bool are_labels = cells[0].is_quoted ? !cells.back().is_quoted && names[0].is_quoted
                                               : names.size() > 1 && starts_with_row_numbers(rows_);
    return names.size() + 1 == cells.size() && are_labels ? 1 : 0;
  }

  const CsvOptions& options_;
  int64_t most_rows_;
  std::string_view last_skipped_;
  Table table_;
  Records& rows_ = table_.rows;
  Heading heading_;
  bool is_header_skipped_ = false;
  int64_t shortest_row_ = INT64_MAX; ///< Of those that find_edges() looked at.
};

} // namespace

Table survey(std::string_view text, const CsvOptions& options) {
  return Surveyor(text, options).survey();
}

} // namespace afx::io
