#include "io/csv/survey.hpp"

#include "io/csv/spelling.hpp"
#include "io/files.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace afx::io {
namespace {

/// How many of a row's cells, or of the chosen ones, are of each sort.
struct Census {
  Census(const Records& row, const std::vector<int64_t>& chosen) {
    const std::vector<Cell>& cells = row.cells();
    is_short = std::any_of(chosen.begin(), chosen.end(),
                           [&](int64_t column) { return column >= std::ssize(cells); });
    if (chosen.empty() || is_short)
      for (const Cell& cell : cells) add(cell.text);
    else
      for (const int64_t column : chosen) add(cells[column].text);
  }

  bool is_data() const { return !is_short && words + near_numbers == 0; }
  bool is_text() const { return words > 0 && numbers + near_numbers == 0; }

  bool is_short = false; ///< It lacks a chosen column.
  int64_t numbers = 0;
  int64_t words = 0;
  int64_t near_numbers = 0; ///< Such as 12% or #REF!: they are faulty data, and not names.

private:
  void add(std::string_view cell) {
    if (is_missing(cell)) return;
    const bool has_letter = std::any_of(cell.begin(), cell.end(), [](char c) {
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    });
    const bool is_near = (cell.starts_with('#') && cell.size() > 2) ||
                         (!has_letter && cell.find_first_of("0123456789") != cell.npos);
    ++(is_number(cell) ? numbers : is_near ? near_numbers : words);
  }
};

constexpr int sampled_rows = 100;

/// The one under which the first rows look most like a table of numbers.
char likeliest_delimiter(std::string_view text) {
  const auto score = [&](char delimiter) {
    int whole = 0;
    int split = 0;
    int partly = 0;
    Records rows(text.substr(0, mebibyte), 0, delimiter);
    for (int i = 0; i < sampled_rows && rows.next(); ++i) {
      const Census census(rows, {});
      whole += census.is_data() ? 1 : 0;
      split += census.is_data() && rows.cells().size() > 1 ? 1 : 0;
      partly += census.numbers > 0 ? 1 : 0;
    }
    // Words and numbers that only blanks separate are more likely a title than a row.
    return std::array{delimiter == ' ' ? whole : partly, whole, split, partly};
  };
  constexpr std::array candidates{',', ';', '\t', '|', ' '};
  std::array<std::array<int, 4>, candidates.size()> scores{};
  std::transform(candidates.begin(), candidates.end(), scores.begin(), score);
  return candidates[std::max_element(scores.begin(), scores.end()) - scores.begin()];
}

Records records_of(std::string_view text, const CsvOptions& options) {
  std::optional<char> delimiter = options.delimiter;
  int64_t lines = 0;
  const bool is_declared = text.starts_with("sep=") && text.find_first_of("\r\n") == 5; // by Excel
  if (is_declared && !delimiter) delimiter = text[4];
  for (; lines < std::max<int64_t>(options.skip_rows, is_declared ? 1 : 0) && !text.empty();
       ++lines)
    take_line(text);
  if (!delimiter) delimiter = likeliest_delimiter(text);
  if (!options.delimiter && delimiter == options.decimal && !is_declared &&
      text.find('"') == text.npos)
    delimiter = ';';
  return {text, lines, *delimiter};
}

/// Moves to the first row that is neither a title nor a header, and returns the header, if any. A
/// row with numbers is passed over only if a wider header follows, as one follows `Samples,100`.
std::vector<Cell> pass_preamble(Records& rows, const CsvOptions& options) {
  const auto filled = [](const Records& row) {
    return std::count_if(row.cells().begin(), row.cells().end(),
                         [](const Cell& cell) { return !cell.is_absent(); });
  };
  std::vector<Cell> header;
  std::optional<Records> doubtful;
  std::optional<Records> second;
  int count = 0;
  for (; rows.next() && options.detect_header && count < sampled_rows; ++count) {
    const Census census(rows, options.columns);
    if (census.is_data()) break;
    if (count == 1) second = rows;
    if (census.is_text() && (!doubtful || filled(rows) > filled(*doubtful))) {
      header = rows.cells();
      doubtful.reset();
    } else if (!doubtful) {
      doubtful = rows;
    }
  }
  if (doubtful) rows = *doubtful;
  else if (second && (rows.cells().empty() || count == sampled_rows))
    rows = *second; // All is text.
  return header;
}

/// Leaves out the columns at either side that have no name and no value, as a trailing delimiter
/// makes one.
void find_columns(Table& table, const std::vector<Cell>& header, int64_t most_rows) {
  const int64_t cells = std::ssize(table.rows.cells().empty() ? header : table.rows.cells());
  int64_t first = cells;
  const auto note = [&](const std::vector<Cell>& row) {
    for (int64_t i = 0; i < std::min(cells, std::ssize(row)); ++i) {
      if (row[i].is_absent()) continue;
      first = std::min(first, i);
      table.width = std::max(table.width, i + 1);
    }
  };
  if (header.size() > 1 || table.rows.cells().empty()) note(header);
  Records rows = table.rows;
  do note(rows.cells());
  while ((first > 0 || table.width < cells) && --most_rows > 0 && rows.next());
  table.columns.resize(std::max<int64_t>(table.width - first, 0));
  std::iota(table.columns.begin(), table.columns.end(), first);
}

/// pandas names columns 0, 1, 2... by default, and leaves the corner above its index empty.
void refuse_numbered_header(const Records& row) {
  const std::vector<Cell>& cells = row.cells();
  if (cells.size() < 2 || !cells[0].text.empty()) return;
  for (std::size_t i = 1; i < cells.size(); ++i)
    if (cells[i].text != std::to_string(i - 1)) return;
  refuse_cell(row, 1,
              fmt::format("may start a header of numbers; if so, set CsvOptions::skip_rows to {}, "
                          "and if not, CsvOptions::detect_header to false",
                          row.line()));
}

/// `1,5` is two integers, unless it has one name above it, or is written as `1,05`.
void refuse_lone_decimal_commas(Records rows, const std::vector<Cell>& header) {
  std::optional<Records> suspect;
  if (header.size() == 1) suspect = rows;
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

/// The first number that only one mark explains decides. Without one, custom does, or nothing.
char find_decimal(const Table& table) {
  const char delimiter = table.rows.delimiter();
  const std::vector<Cell>& first = table.rows.cells();
  if (delimiter == ',' && table.rows.rest().find('"') == std::string_view::npos &&
      std::none_of(first.begin(), first.end(), std::mem_fn(&Cell::is_quoted)))
    return '.';

  const char customary = delimiter == ';' ? ',' : '.';
  std::optional<std::pair<Records, int64_t>> doubt;
  for (Records rows = table.rows; !rows.cells().empty(); rows.next())
    for (const int64_t column : table.columns) {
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

} // namespace

Table survey(std::string_view text, const CsvOptions& options) {
  Table table{records_of(text, options)};
  const std::vector<Cell> header = pass_preamble(table.rows, options);
  if (options.detect_header && header.empty()) refuse_numbered_header(table.rows);
  if (table.rows.delimiter() == ',' && !options.delimiter && !options.decimal)
    refuse_lone_decimal_commas(table.rows, header);

  find_columns(table, header, options.max_rows.value_or(INT64_MAX));
  if (!options.columns.empty()) {
    table.columns = options.columns;
    table.width =
        std::max(table.width, *std::max_element(table.columns.begin(), table.columns.end()) + 1);
  }
  table.decimal = options.decimal ? *options.decimal : find_decimal(table);
  return table;
}

void refuse_cell(const Records& row, int64_t column, std::string_view complaint) {
  fail<IoError>("line {}, column {}: {} {}", row.line(), column + 1,
                excerpt(row.cells()[column].text), complaint);
}

} // namespace afx::io
