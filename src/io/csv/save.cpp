#include "graph/transfer.hpp"
#include "io/csv/spelling.hpp"
#include "io/elements.hpp"
#include "io/files.hpp"

#include <afx/io/csv.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace afx::io {
namespace {

std::string header_line(const CsvFormat& format) {
  std::vector<std::string> names = format.header;
  for (std::string& name : names)
    if (name.empty() ||
        name.find_first_of(std::string("\"#,; \t|\r\n") + format.delimiter) != name.npos)
      name = '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"';
  return fmt::format("{}\n", fmt::join(names, std::string(1, format.delimiter)));
}

template <class T>
void write_rows(OutputFile& file, std::span<const T> values, int64_t columns,
                const CsvFormat& format) {
  const bool is_plain = format.delimiter == ',' && format.decimal == '.';
  std::string cell;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    cell.clear();
    fmt::format_to(std::back_inserter(cell), "{}", values[i]);
    if (!is_plain) {
      std::replace(cell.begin(), cell.end(), '.', format.decimal);
      if (has_two_readings(cell)) cell += '0';
      // One column has no delimiter to show that a comma is something else.
      if (format.decimal == ',' && (format.delimiter == ',' || columns == 1))
        cell = fmt::format("\"{}\"", cell);
    }
    cell += (i + 1) % columns == 0 ? '\n' : format.delimiter;
    file.write(cell);
  }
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
    if (!format.header.empty()) file.write(io::header_line(format));
    graph::inspect(table, [&](std::span<const std::byte> bytes) {
      io::visit_table_type(table->type, [&]<class T>(T) {
        io::write_rows(file, io::as_span_of<T>(bytes), columns, format);
      });
    });
    file.commit();
  });
}
