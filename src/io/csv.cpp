#include "graph/transfer.hpp"
#include "support/file.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/io/csv.hpp>

#include <fcntl.h>

#include <charconv>
#include <cmath>

namespace afx::detail {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Removes and returns what precedes `position`, and drops the character there.
std::string_view take_until(std::string_view& text, std::size_t position) {
  const std::string_view head = text.substr(0, position);
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

template <class T> std::optional<Number> parse_as(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional<Number>(value) : std::nullopt;
}

class CsvReader {
public:
  CsvReader(DType type, const std::string& path, const CsvOptions& options)
      : type_(type), path_(path), options_(options) {}

  Value read(std::string_view contents) && {
    if (contents.starts_with("\xEF\xBB\xBF")) contents.remove_prefix(3);
    if (contents.substr(0, 1024).find('\0') != std::string_view::npos)
      fail<IoError>("load_csv: {} is UTF-16 or not text; save it as UTF-8", path_);

    const char newline = contents.find('\n') == std::string_view::npos ? '\r' : '\n';
    const std::string filler{' ', '\t', '\r', '\x1A', options_.delimiter};
    int64_t rows = 0;
    while (!contents.empty()) {
      std::string_view line = take_until(contents, contents.find(newline));
      if (++line_ <= options_.skip_rows || is_comment(line) ||
          line.find_first_not_of(filler) == std::string_view::npos)
        continue;
      read_row(line.substr(0, line.find_last_not_of('\r') + 1));
      ++rows;
    }
    return graph::upload(type_, {rows, columns_}, default_device(), bytes_.data());
  }

private:
  /// A spreadsheet writes a failed formula as #N/A, #DIV/0! or the like, and that row must not
  /// vanish.
  bool is_comment(std::string_view line) const {
    if (!line.starts_with('#')) return false;
    const std::string_view cell =
        line.substr(0, line.find_first_of(std::string{options_.delimiter, '\r'}));
    const bool is_failure = cell == "#N/A" || (cell.find(' ') == std::string_view::npos &&
                                               (cell.ends_with('!') || cell.ends_with('?')));
    return !is_failure;
  }

  void read_row(std::string_view line) {
    if (options_.delimiter == ' ') line = trimmed(line);
    int64_t column = 0;
    for (bool more = true; more;) {
      const std::size_t end = line.find(options_.delimiter);
      more = end != std::string_view::npos;
      const std::string_view cell = trimmed(take_until(line, end));
      if (cell.empty() && options_.delimiter == ' ') continue;
      const Number number = parse(cell, ++column);
      bytes_.append(reinterpret_cast<const char*>(number.bits.data()), size_of(type_));
    }
    if (columns_ != 0 && column != columns_)
      fail<IoError>("load_csv: {}, line {}: {} values, but the rows before it have {}", path_,
                    line_, column, columns_);
    columns_ = column;
  }

  Number parse(std::string_view cell, int64_t column) const {
    std::string_view digits = cell;
    if (digits.size() >= 2 && digits.starts_with('"') && digits.ends_with('"'))
      digits = trimmed(digits.substr(1, digits.size() - 2));
    if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);

    std::optional<Number> number;
    if (!is_inexact(type_))
      number =
          digits.starts_with('-') ? parse_as<int64_t>(digits) : parse_as<std::uint64_t>(digits);
    if (!number) number = parse_as<double>(digits);
    if (!number) refuse(cell, column, "is not a number" + advice(cell));

    const Number value = cast_number(*number, type_);
    const bool is_intact =
        cast_number(value, number->type).bits == number->bits || number_as<double>(*number) == 0;
    if (!is_inexact(type_) &&
        !(is_intact && number_as<double>(value) == number_as<double>(*number)))
      refuse(cell, column, fmt::format("does not fit in {}", text(type_)));
    return value;
  }

  std::string advice(std::string_view cell) const {
    if (const std::size_t at = cell.find_first_of(";,\t|");
        at != std::string_view::npos && cell[at] != options_.delimiter) {
      if (cell[at] == ',' && columns_ + count_of(bytes_) > 0)
        return "; decimal commas are not read";
      return fmt::format("; if '{}' separates the columns, set CsvOptions::delimiter",
                         cell[at] == '\t' ? "\\t" : cell.substr(at, 1));
    }
    return bytes_.empty() && !cell.empty()
               ? fmt::format("; if this is a header, set CsvOptions::skip_rows to {}", line_)
               : "";
  }

  [[noreturn]] void refuse(std::string_view cell, int64_t column, const std::string& cause) const {
    fail<IoError>("load_csv: {}, line {}, column {}: \"{}\" {}", path_, line_, column,
                  cell.substr(0, 40), cause);
  }

  DType type_;
  const std::string& path_;
  const CsvOptions& options_;
  int64_t line_ = 0;
  int64_t columns_ = 0;
  std::string bytes_;
};

} // namespace

Value csv_contents(DType type, const std::string& path, const CsvOptions& options) {
  if (options.skip_rows < 0)
    fail<ValueError>("load_csv: skip_rows is negative: {}", options.skip_rows);
  const auto contents = File(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read_all();
  if (!contents) fail<IoError>("load_csv: {} cannot be read: {}", path, last_error());
  return CsvReader(type, path, options).read(*contents);
}

} // namespace afx::detail
