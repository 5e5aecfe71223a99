#include "io/csv/dialect.hpp"

#include "io/csv/census.hpp"
#include "io/csv/spelling.hpp"
#include "io/files.hpp"

#include <algorithm>
#include <functional>

namespace afx::io {
namespace {

/// Greater is better.
using Score = std::array<int, 4>;

Score score_of(Records rows) {
  int whole = 0;
  int split = 0;
  int partly = 0;
  for (int i = 0; i < sampled_rows && rows.next(); ++i) {
    const Census census(rows);
    whole += census.is_data() ? 1 : 0;
    split += census.is_data() && rows.cells().size() > 1 ? 1 : 0;
    partly += census.count(CellKind::number) > 0 ? 1 : 0;
  }
  // Words and numbers that only blanks separate are more likely a title than a row.
  return {rows.delimiter() == ' ' ? whole : partly, whole, split, partly};
}

/// For rows that read as well between blanks as between commas, as `1,5 200,5` does.
void refuse_grouping_blanks(Records rows) {
  for (int i = 0; i < sampled_rows && rows.next(); ++i)
    for (int64_t column = 0; const Cell& cell : rows.cells()) {
      if (!cell.is_quoted && cell.text.find(' ') != cell.text.npos && is_number(cell.text))
        refuse_cell(rows, column,
                    "may be one number or parts of two; set CsvOptions::delimiter to ',' or ' '");
      ++column;
    }
}

std::string_view first_line_of(std::string_view text) { return take_line(text); }

} // namespace

char find_delimiter(std::string_view text, int64_t lines_before, const CsvOptions& options) {
  const auto sample = [&](char delimiter) {
    return Records(text.substr(0, mebibyte), lines_before, delimiter, options.comment);
  };
  std::array<Score, detected_delimiters.size()> scores{};
  std::ranges::transform(detected_delimiters, scores.begin(),
                         [&](char delimiter) { return score_of(sample(delimiter)); });
  const char best = detected_delimiters[std::ranges::max_element(scores) - scores.begin()];
  if (best != ',') return best;
  const bool ties_with_blanks = scores.front() == scores.back();
  if (options.decimal == ',' && text.find('"') == text.npos) return ties_with_blanks ? ' ' : ';';
  if (ties_with_blanks && !options.decimal) refuse_grouping_blanks(sample(','));
  return ',';
}

void refuse_lone_decimal_commas(Records rows, bool has_one_name) {
  std::optional<Records> suspect;
  if (has_one_name) suspect = rows;
  for (int i = 0; i < sampled_rows && !rows.cells().empty(); ++i, rows.next()) {
    const std::vector<Cell>& cells = rows.cells();
    if (cells.size() != 2 || cells[0].text.end() + 1 != cells[1].text.begin() ||
        cells[1].text.empty() || cells[0].text.find('.') != std::string_view::npos ||
        cells[1].text.find_first_not_of("0123456789") != std::string_view::npos)
      return;
    if (!suspect && cells[1].text.size() > 1 && cells[1].text[0] == '0') suspect = rows;
  }
  if (suspect && !suspect->cells().empty())
    refuse_cell(*suspect, 1,
                "may be a column or a fraction; set CsvOptions::delimiter or CsvOptions::decimal "
                "to ','");
}

void refuse_lone_grouped_numbers(Records rows, bool lacks_names) {
  const Records first = rows;
  bool is_suspect = lacks_names;
  for (int i = 0; i < sampled_rows && !rows.cells().empty(); ++i, rows.next()) {
    const std::vector<Cell>& cells = rows.cells();
    if (!is_number({cells.front().text.begin(), cells.back().text.end()})) return;
    is_suspect = is_suspect || std::any_of(cells.begin() + 1, cells.end(), [](const Cell& cell) {
                   return cell.text.starts_with('0');
                 });
  }
  if (is_suspect && first.cells().size() > 1)
    refuse_cell(first, 1,
                "may be a column or a group of digits; set CsvOptions::delimiter to ' ' for a "
                "column, or to ';' for one number");
}

void refuse_cells_between_blanks(Records rows, std::string_view names, int64_t last_line) {
  Records header(names, 0, ' ', no_comments);
  header.next();
  const bool has_corner = names.starts_with(' '); // The empty name of the row labels.
  const int64_t width = std::ssize(header.cells()) + (has_corner ? 1 : 0);
  if (rows.cells().empty() || std::ssize(rows.cells()) >= width) return;
  const int64_t line = rows.line();
  for (int i = 0; i < sampled_rows && !rows.cells().empty(); ++i, rows.next()) {
    const std::string_view text = first_line_of(rows.text());
    int64_t blanks = std::ranges::count(text, ' ');
    for (const Cell& cell : rows.cells()) blanks -= std::ranges::count(cell.text, ' ');
    if (blanks + 1 != width || (has_corner && text.starts_with(' '))) return;
  }
  fail<IoError>("line {}: its blanks may stand for empty cells, below {} names; if so, save the "
                "file with another delimiter; if they only align the numbers, set "
                "CsvOptions::skip_rows to {}",
                line, width, last_line);
}

char find_decimal(const Records& first_row, const std::vector<int64_t>& columns) {
  const char delimiter = first_row.delimiter();
  const std::vector<Cell>& first = first_row.cells();
  if (delimiter == ',' && first_row.rest().find('"') == std::string_view::npos &&
      std::none_of(first.begin(), first.end(), std::mem_fn(&Cell::is_quoted)))
    return '.';

  const char customary = delimiter == ';' ? ',' : '.';
  std::optional<std::pair<Records, int64_t>> doubt;
  for (Records rows = first_row; !rows.cells().empty(); rows.next())
    for (const int64_t column : columns) {
      if (column >= std::ssize(rows.cells())) continue;
      const std::string_view cell = rows.cells()[column].text;
      if (cell.find_first_of(".,") == cell.npos) continue;
      const bool takes_point = respelled(cell, '.').has_value();
      if (takes_point != respelled(cell, ',').has_value()) return takes_point ? '.' : ',';
      if (takes_point && !doubt && cell.find(customary) == cell.npos) doubt.emplace(rows, column);
    }
  if (doubt)
    refuse_cell(doubt->first, doubt->second,
                "may have a fraction or grouped thousands; set CsvOptions::decimal");
  return customary;
}

} // namespace afx::io
