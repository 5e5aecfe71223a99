#include "graph/transfer.hpp"
#include "io/csv/dialect.hpp"
#include "io/csv/numbered_header.hpp"
#include "io/csv/spelling.hpp"
#include "io/csv/survey.hpp"
#include "io/elements.hpp"
#include "io/files.hpp"

#include <afx/io/csv.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace afx::io {
namespace {

std::string names_line(const CsvFormat& format, bool quotes_all) {
  std::vector<std::string> names = format.header;
  for (std::string& name : names)
    if (quotes_all || name.empty() ||
        name.find_first_of(std::string("\"#,; \t|\r\n") + format.delimiter) != name.npos)
      name = '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"';
  return fmt::format("{}\n", fmt::join(names, std::string(1, format.delimiter)));
}

/// Whether load_csv() passes over just this line, and then finds every column.
bool reads_as_header(const std::string& line, const std::string& rows, const CsvFormat& format) {
  CsvOptions options;
  if (std::ranges::count(detected_delimiters, format.delimiter) == 0)
    options.delimiter = format.delimiter;
  const std::string text = line + rows;
  try {
    const Table table = survey(text, options);
    return table.columns.size() == format.header.size() &&
           (table.rows.cells().empty() ? rows.empty() : table.rows.text() == rows);
  } catch (const IoError&) {
    return false;
  }
}

/// The plainest form that cannot be taken for data. Quotes set numbers apart as names. Where the
/// data is quoted too, only a comment does.
std::string header_line(const CsvFormat& format, const std::string& first_rows) {
  const bool has_number = std::ranges::any_of(format.header, is_number);
  for (const bool quotes_all : {has_number, true})
    if (std::string line = names_line(format, quotes_all);
        reads_as_header(line, first_rows, format))
      return line;
  std::string line = "# " + names_line(format, false);
  std::replace_if(line.begin(), line.end() - 1, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return line;
}

/// Whole numbers such as 0, 1, 2 look like a header when there are fractions below them.
template <class T> bool starts_like_header(std::span<const T> values, int64_t columns) {
  std::vector<std::string> cells;
  for (const T value : values.first(columns)) cells.push_back(fmt::format("{}", value));
  const Numbering numbering =
      numbering_of(std::vector<std::string_view>(cells.begin(), cells.end()));
  // Numbers that merely rise are suspect only above two or more rows of much smaller ones.
  const bool may_tower = std::ssize(values) > 2 * columns && !(values[0] / 2 <= values[columns]);
  return (numbering > Numbering::rising || (numbering == Numbering::rising && may_tower)) &&
         std::ranges::any_of(values, [](T value) {
           return std::isfinite(value) && !is_whole(fmt::format("{}", value));
         });
}

/// Gives `use` each cell, with the delimiter or the line break after it.
template <class T, class Use>
void spell_cells(std::span<const T> values, int64_t columns, const CsvFormat& format,
                 bool marks_first_row, Use use) {
  const bool is_plain = format.delimiter == ',' && format.decimal == '.';
  // Without another delimiter in sight, a bare comma would pass for one.
  const bool quotes =
      format.decimal == ',' && (format.delimiter == ',' || format.delimiter == ' ' || columns == 1);
  std::string cell;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    cell.clear();
    fmt::format_to(std::back_inserter(cell), "{}", values[i]);
    if (marks_first_row && i < columns) cell += ".0";
    if (!is_plain) {
      std::replace(cell.begin(), cell.end(), '.', format.decimal);
      if (has_two_readings(cell)) cell += '0';
      if (quotes) cell = fmt::format("\"{}\"", cell);
    }
    cell += (i + 1) % columns == 0 ? '\n' : format.delimiter;
    use(cell);
  }
}

template <class T>
void write_table(OutputFile& file, std::span<const T> values, int64_t columns,
                 const CsvFormat& format) {
  const bool marks_first_row =
      std::floating_point<T> && !values.empty() && starts_like_header(values, columns);
  if (!format.header.empty()) {
    std::string first_rows;
    spell_cells(values.first(std::min(std::ssize(values), 2 * columns)), columns, format,
                marks_first_row, [&](const std::string& cell) { first_rows += cell; });
    file.write(header_line(format, first_rows));
  }
  spell_cells(values, columns, format, marks_first_row,
              [&](const std::string& cell) { file.write(cell); });
}

} // namespace
} // namespace afx::io

void afx::detail::write_csv(const std::string& path, Value x, const CsvFormat& format) {
  io::require_valid_marks("save_csv", format.delimiter, format.decimal);
  const Value table = io::as_table("save_csv", std::move(x));
  const int64_t columns = table->shape[1];
  if (!format.header.empty() && std::ssize(format.header) != columns)
    fail<ShapeError>("save_csv: the header has {} names, for shape {}", format.header.size(),
                     text(table->shape));

  io::about_file("save_csv", path, [&] {
    io::OutputFile file(path);
    graph::inspect(table, [&](std::span<const std::byte> bytes) {
      io::visit_table_type(table->type, [&]<class T>(T) {
        io::write_table(file, io::as_span_of<T>(bytes), columns, format);
      });
    });
    file.commit();
  });
}
