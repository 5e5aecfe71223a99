#include "io/csv/gaps.hpp"

#include "io/csv/census.hpp"
#include "io/csv/dialect.hpp"
#include "io/csv/spelling.hpp"
#include "io/files.hpp"

#include <algorithm>

namespace afx::io {
namespace {

std::vector<Cell> cells_of(std::string_view line, char delimiter) {
  Records row(line, 0, delimiter, no_comments);
  row.next();
  return row.cells();
}

bool has_later_number(const std::vector<Cell>& cells) {
  return cells.size() > 1 && std::any_of(cells.begin() + 1, cells.end(),
                                         [](const Cell& cell) { return is_number(cell.text); });
}

bool is_label(std::string_view cell) {
  return kind_of(cell) == CellKind::name && !is_digit(cell.front());
}

bool has_quoted_empty_cell(Records rows) {
  if (rows.text().find("\"\"") == std::string_view::npos) return false;
  for (; !rows.cells().empty(); rows.next())
    if (rows.cells()[0].is_quoted && rows.cells()[0].text.empty()) return true;
  return false;
}

} // namespace

Gaps::Gaps(const Table& table, const CsvOptions& options)
    : table_(table), options_(options), has_rows_(!table.rows.cells().empty()),
      has_labels_(!has_rows_ || is_label(table.rows.cells()[0].text)),
      has_bare_cells_(table.rows.cells().size() == 1 && !has_quoted_empty_cell(table.rows)) {}

void Gaps::require_sure_comments(Gap gap, bool is_inside) const {
  if (options_.comment == '#') return;
  for (int64_t number = gap.first_line; !gap.text.empty(); ++number) {
    std::string_view line = take_line(gap.text);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.starts_with('#') && may_be_row(line, is_inside))
      fail<IoError>("line {}: {} may be a row or a comment; set CsvOptions::comment to '\\0' if "
                    "the file has no comments, or to '#' to pass over such lines",
                    number, excerpt(line));
  }
}

bool Gaps::may_be_row(std::string_view line, bool is_inside) const {
  const std::vector<Cell> cells = cells_of(line, table_.rows.delimiter());
  const std::string_view first = cells[0].text;
  const std::string_view label = first.substr(std::min(first.find_first_not_of('#'), first.size()));
  const bool is_set_off = label.empty() || label.starts_with(' '); // As in `# 1,2`.
  // Without another row, the delimiter and the width are only guesses.
  if (!has_rows_ && !is_set_off && std::ranges::any_of(detected_delimiters, [&](char delimiter) {
        return has_later_number(cells_of(line, delimiter));
      }))
    return true;

  if (table_.width < 2 || std::ssize(cells) < table_.width ||
      std::cmp_greater(extent_of(cells), table_.width) ||
      std::ranges::any_of(
          table_.columns,
          [&](int64_t column) {
            return column > 0 && kind_of(cells[column].text) == CellKind::name;
          }))
    return false;
  if (has_labels_) return true;
  if (is_set_off) return false;
  if (std::ranges::count(table_.columns, 0) == 0) return true;
  // In a column of numbers, `#1.5` is commented out, and `#ERROR` may be a value that failed.
  return is_inside && !is_number(label) && !is_missing(label) && has_later_number(cells);
}

EmptyRows Gaps::blank_rows(Gap gap) const {
  const bool are_blanks_cells =
      table_.rows.delimiter() == ' ' && table_.has_header && table_.width > 1;
  EmptyRows rows{.most_cells = static_cast<std::size_t>(table_.width)};
  if (!has_bare_cells_ && !are_blanks_cells) return rows;
  for (int64_t number = gap.first_line; !gap.text.empty(); ++number) {
    // Text mode on Windows turns the CRLF that a program writes into CR CRLF.
    const bool ends_line_above =
        number > 1 && gap.text.starts_with("\r\n") && *(gap.text.data() - 1) == '\r';
    const std::string_view line = take_line(gap.text);
    if (line.find_first_not_of(" \t") != line.npos) return {}; // They set off a comment.
    const bool is_row =
        has_bare_cells_ ? !ends_line_above : line == std::string(table_.width - 1, ' ');
    if (is_row && rows.count++ == 0) rows.first_line = number;
  }
  return rows;
}

} // namespace afx::io
