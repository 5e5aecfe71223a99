#include "io/csv/numbered_header.hpp"

#include "io/csv/census.hpp"
#include "io/csv/spelling.hpp"
#include "io/elements.hpp"

#include <algorithm>

namespace afx::io {
namespace {

/// Above fewer rows, a series is too likely to be chance.
constexpr int64_t rows_below_series = 4;

bool is_year(std::string_view cell) {
  const int64_t number = parsed<int64_t>(cell).value_or(0);
  return number >= 1800 && number <= 2200;
}

/// How the cells below a row's numbers are written.
struct Body {
  Body(Records below, const std::vector<std::size_t>& columns, int64_t most_rows) {
    std::vector<bool> has_whole(columns.size());
    std::vector<bool> has_other(columns.size());
    for (; !below.cells().empty() && rows < most_rows && !is_mixed; below.next(), ++rows)
      for (std::size_t i = 0; i < columns.size() && columns[i] < below.cells().size(); ++i) {
        const std::string_view cell = below.cells()[columns[i]].text;
        if (is_whole(cell)) has_whole[i] = true;
        else if (!has_other[i] && !is_missing(cell) && !is_one_of(cell, {"nan", "inf", "-inf"}))
          has_other[i] = true;
        is_mixed = is_mixed || (has_whole[i] && has_other[i]);
      }
    unlike_columns = std::ranges::count(has_other, true);
  }

  /// pandas writes a whole float as 2.0, and so no column of its has both 2 and 2.5. One that has
  /// both shows that whole numbers in the first row are nothing special.
  bool is_unlike() const { return unlike_columns > 0 && !is_mixed; }

  int64_t rows = 0;
  int64_t unlike_columns = 0; ///< Those that hold anything but whole numbers.
  bool is_mixed = false;
};

/// Whether a column's number towers over the cells below, as 10 does over 1.5 and 3.5. The value
/// that a decay starts from does not, because the cells below it differ as much.
bool towers_over(double number, Records below, std::size_t column, int64_t most_rows) {
  double least = INFINITY;
  double most = -least;
  for (; !below.cells().empty() && most_rows > 0; below.next(), --most_rows) {
    if (column >= below.cells().size()) continue;
    const std::string_view cell = below.cells()[column].text;
    const auto text = respelled(cell, cell.find(',') == cell.npos ? '.' : ',');
    if (!text) continue;
    least = std::fmin(least, *parsed<double>(*text));
    most = std::fmax(most, *parsed<double>(*text));
    if (number <= 2 * most || number - most <= 3 * (most - least)) return false;
  }
  return least < most;
}

/// Writers that quote text, as R's does, quote names and leave numbers bare. A spreadsheet quotes
/// only a number that has a comma in it.
bool is_quoted_as_text(const std::vector<Cell>& row, const std::vector<Cell>& next) {
  const auto is_text = [](const Cell& cell) {
    return cell.is_quoted && !(cell.text.find(',') != cell.text.npos && is_number(cell.text));
  };
  return std::ranges::all_of(row, is_text) &&
         std::ranges::any_of(row, [](const Cell& cell) { return has_digit(cell.text); }) &&
         std::ranges::any_of(
             next, [](const Cell& cell) { return !cell.is_quoted && is_number(cell.text); });
}

/// A first row and the next, side by side.
struct Comparison {
  Comparison(const std::vector<Cell>& row, const std::vector<Cell>& next)
      : has_empty_corner(row[0].text.empty() && !next[0].text.empty()) {
    for (std::size_t i = has_empty_corner ? 1 : 0; i < std::min(extent_of(row), next.size()); ++i) {
      const CellKind kind = kind_of(row[i].text);
      if (kind == CellKind::name) {
        has_name = true;
        has_column_name =
            has_column_name || is_one_of(row[i].text, {"name", "id", "label", "index", "key",
                                                       "sample", "date", "time"});
        has_name_above_number = has_name_above_number || is_number(next[i].text);
      } else if (kind == CellKind::number || (kind == CellKind::missing && !columns.empty())) {
        columns.push_back(i);
        numbers.push_back(row[i].text);
        has_years_below = has_years_below && is_year(next[i].text.substr(0, 4));
      }
    }
  }

  bool has_empty_corner; ///< As above a column of row labels.
  bool has_name = false;
  bool has_column_name = false; ///< A word that heads labels more often than it is one.
  bool has_name_above_number = false;
  bool has_years_below = true;
  std::vector<std::size_t> columns;
  std::vector<std::string_view> numbers;
};

/// A row with an empty corner or a name in it needs less to be taken for a header.
Role role_of_labelled(const Comparison& row, const Records& next, int64_t most_rows) {
  const Numbering numbering = numbering_of(row.numbers);
  const auto is_unlike = [&] { return Body(next, row.columns, most_rows).is_unlike(); };
  if (numbering == Numbering::years && !row.has_years_below) {
    const int64_t span = *parsed<int64_t>(row.numbers.back()) - *parsed<int64_t>(row.numbers[0]);
    const bool are_consecutive = span != 0 && std::abs(span) + 1 == std::ssize(row.numbers);
    return are_consecutive && is_unlike() ? Role::header : Role::ambiguous;
  }
  const bool may_head_labels =
      row.has_empty_corner && (numbering > Numbering::rising || starts_with_row_numbers(next) ||
                               !is_number(next.cells()[0].text));
  const bool is_suspect = may_head_labels || row.has_name_above_number ||
                          (row.has_column_name && row.numbers.size() > 1) ||
                          (numbering != Numbering::none && is_unlike());
  return is_suspect ? Role::ambiguous : Role::data;
}

bool may_be_names(const Comparison& row, const Records& next, int64_t most_rows) {
  const Numbering numbering = numbering_of(row.numbers);
  if (numbering == Numbering::none) return false;
  const Body body(next, row.columns, most_rows);
  if (numbering == Numbering::from_zero) return body.is_unlike();
  if (numbering == Numbering::years) {
    if (row.has_years_below) return false;
    // A lone 2000 is more likely the round value that something starts from.
    return row.numbers.size() > 1 ? body.unlike_columns > 0
                                  : body.is_unlike() && !row.numbers[0].ends_with("00");
  }
  if (!body.is_unlike() || body.unlike_columns < std::ssize(row.columns)) return false;
  if (numbering == Numbering::series && body.rows >= rows_below_series) return true;
  for (std::size_t i = 0; i < row.columns.size(); ++i)
    if (!towers_over(*parsed<double>(row.numbers[i]), next, row.columns[i], most_rows))
      return false;
  return true;
}

} // namespace

Numbering numbering_of(std::span<const std::string_view> cells) {
  std::vector<int64_t> numbers;
  for (const std::string_view cell : cells) {
    const auto number = parsed<std::int32_t>(cell);
    if (!number) return Numbering::none;
    numbers.push_back(*number);
  }
  if (numbers.empty()) return Numbering::none;
  const auto all_pairs = [&](auto holds) {
    return std::ranges::adjacent_find(numbers, std::not_fn(holds)) == numbers.end();
  };
  const bool rises = all_pairs(std::less());
  if (std::ranges::all_of(cells, is_year) && (rises || all_pairs(std::greater())))
    return Numbering::years;
  if (rises && numbers[0] == 0 && numbers.back() + 1 == std::ssize(numbers))
    return Numbering::from_zero;
  if (!rises || numbers.size() == 1) return Numbering::none;
  const bool is_even =
      all_pairs([&](int64_t a, int64_t b) { return b - a == numbers[1] - numbers[0]; });
  return numbers.size() >= (is_even ? 3 : 5) ? Numbering::series : Numbering::rising;
}

Role role_of(const Records& row, int64_t most_rows) {
  Records next = row;
  if (row.cells().empty() || !next.next()) return Role::data;
  if (is_quoted_as_text(row.cells(), next.cells())) return Role::header;
  const Comparison comparison(row.cells(), next.cells());
  if (comparison.has_empty_corner || comparison.has_name)
    return role_of_labelled(comparison, next, most_rows);
  return may_be_names(comparison, next, most_rows) ? Role::ambiguous : Role::data;
}

bool starts_with_row_numbers(Records rows) {
  const std::string_view first = rows.cells()[0].text;
  if (!rows.next()) return first == "0";
  const std::string_view second = rows.cells()[0].text;
  return (first == "0" && second == "1") || (first == "1" && second == "2");
}

} // namespace afx::io
