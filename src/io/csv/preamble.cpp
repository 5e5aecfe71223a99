#include "io/csv/preamble.hpp"

#include "io/csv/census.hpp"
#include "io/csv/spelling.hpp"
#include "io/csv/units.hpp"

#include <algorithm>
#include <set>

namespace afx::io {
namespace {

int64_t filled(const std::vector<Cell>& cells) {
  return std::ranges::count_if(cells, [](const Cell& cell) { return !cell.is_absent(); });
}

/// A labelled row whose chosen cells are empty may also be a title that a spreadsheet has padded.
bool is_surely_data(const Records& row, const std::vector<int64_t>& chosen) {
  const Census census(row, chosen);
  return census.is_data() && filled(census.cells()) > 0;
}

/// A line such as ------ between the parts of a printed table.
bool is_rule(const Records& row, std::size_t width) {
  const auto is_long = [](const Cell& cell) { return cell.text.starts_with("----"); };
  return Census(row).count(CellKind::filler) == filled(row.cells()) &&
         ((row.cells().size() == 1 && width > 1) || std::ranges::any_of(row.cells(), is_long));
}

/// Whether the row above gives every column a name of its own. A title rarely does, unless blanks
/// part the columns or there is only one.
bool follows_full_header(const Records& row, const Heading& above, std::size_t width) {
  std::set<std::string_view> names;
  for (const Cell& cell : above.cells) names.insert(cell.text);
  // As in "Sales, north": a blank follows the delimiter.
  const auto is_prose = [](const std::vector<Cell>& cells) {
    return cells.size() > 1 && *(cells.back().text.data() - 1) == ' ';
  };
  return width > 1 && row.delimiter() != ' ' && row.line() == above.last_line + 1 &&
         above.cells.size() == width && names.size() == width &&
         (!is_prose(above.cells) || is_prose(row.cells()));
}

/// Text below a header may be more of the header, or the first row with words for its values.
bool continues_header(const Records& row, const Census& census, const Heading& above,
                      std::size_t width) {
  const auto is_value = [](const Cell& cell) {
    return !cell.is_absent() && (is_missing(cell.text) || looks_like_value(cell.text));
  };
  const auto is_unit = [](const Cell& cell) {
    return kind_of(cell.text) == CellKind::name && looks_like_unit(cell.text);
  };
  if (comment_marks.find(row.text().front()) != comment_marks.npos && row.cells().size() < width)
    return true;
  if (census.count(CellKind::quantity) > 0) return false;
  // Names differ from each other, and so a word in every column is a unit or a value.
  const bool repeats = census.cells().size() > 1 && row.line() == above.last_line + 1 &&
                       std::ranges::count(census.cells(), census.cells()[0].text, &Cell::text) ==
                           std::ssize(census.cells());
  if (repeats || follows_full_header(row, above, width))
    return std::ranges::any_of(census.cells(), is_unit) &&
           std::ranges::none_of(census.cells(), is_value);
  return std::ranges::count_if(census.cells(), is_value) + census.count(CellKind::filler) <
         filled(census.cells());
}

/// Tabs part the other rows, and blanks this one.
bool is_data_between_blanks(Records row, std::size_t width, const std::vector<int64_t>& chosen) {
  return row.try_blanks(width) && is_surely_data(row, chosen);
}

} // namespace

Heading pass_preamble(Records& rows, const CsvOptions& options) {
  const std::vector<int64_t>& chosen = options.columns;
  Records data = rows;
  int count = 0;
  for (; count < sampled_rows && !data.cells().empty() && !is_surely_data(data, chosen); ++count)
    data.next();
  const bool has_data = count < sampled_rows && !data.cells().empty();
  const std::size_t width = has_data ? data.cells().size() : 0;

  Heading heading;
  std::optional<Records> doubtful; // It is passed over if a wider header follows: `Samples,100`.
  for (int i = 0; i < count; ++i, rows.next()) {
    if (is_rule(rows, width)) continue;
    const Census census(rows, chosen);
    const bool is_wider = filled(rows.cells()) > filled(heading.cells);
    bool is_heading = census.is_text() && !is_data_between_blanks(rows, width, chosen);
    if (doubtful) is_heading &= is_wider && filled(rows.cells()) > filled(doubtful->cells());
    else if (is_heading && !is_wider)
      is_heading = has_data && continues_header(rows, census, heading, width);
    if (!is_heading) {
      if (!doubtful) doubtful = rows;
      continue;
    }
    doubtful.reset();
    if (is_wider || !heading.covers(data) || heading.cells.size() > width) {
      heading.cells = rows.cells();
      heading.text = rows.text();
    }
    heading.last_line = rows.last_line();
  }
  if (doubtful) rows = *doubtful;
  return heading;
}

} // namespace afx::io
