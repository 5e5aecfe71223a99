#include "io/csv/spelling.hpp"

#include "io/elements.hpp"
#include "io/files.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>

namespace afx::io {
namespace {

bool is_word(std::string_view cell, std::string_view word) {
  return cell.size() == word.size() && boost::iequals(cell, word, std::locale::classic());
}

/// Drops the marks between groups of three digits. False if they stand anywhere else.
bool ungroup(std::string& number, char decimal) {
  const std::string marks{other_mark(decimal), ' ', '\''};
  const std::size_t first = number.find_first_of(marks);
  if (first == number.npos) return true;
  const std::size_t start = number.find_first_not_of("+-");
  const std::size_t end =
      std::min(number.find_first_not_of("0123456789" + marks, start), number.size());
  if (first <= start || first > start + 3 || first >= end || number[start] == '0' ||
      (end - first) % 4 != 0 || (end < number.size() && number[end] != decimal))
    return false;
  const char mark = number[first];
  for (std::size_t at = first; at < number.size(); ++at)
    if ((number[at] == mark) != (at < end && (at - first) % 4 == 0)) return false;
  std::erase(number, mark);
  return number.find_first_of(marks) == number.npos;
}

/// Fortran writes 1.0D+05, and drops the letter before three digits, as in 1.0-100.
void respell_exponent(std::string& number) {
  std::ranges::replace_if(number, [](char c) { return c == 'D' || c == 'd'; }, 'E');
  const std::size_t sign = number.find_last_of("+-");
  if (sign != number.npos && sign + 4 == number.size() && number.find('.') < sign &&
      is_digit(number[sign - 1]))
    number.insert(sign, "E");
}

} // namespace

void require_valid_marks(const char* operation, std::optional<char> delimiter,
                         std::optional<char> decimal, std::optional<char> comment) {
  constexpr std::string_view separators = ",;\t |:!$%&*/<=>@\\^_~";
  if (delimiter && separators.find(*delimiter) == separators.npos)
    fail<ValueError>("{}: {} cannot be a delimiter", operation, excerpt({&*delimiter, 1}));
  if (decimal && decimal != '.' && decimal != ',')
    fail<ValueError>("{}: the decimal mark is '.' or ',', and not {}", operation,
                     excerpt({&*decimal, 1}));
  if (comment && comment != no_comments &&
      (comment == delimiter || comment_marks.find(*comment) == comment_marks.npos))
    fail<ValueError>("{}: {} cannot start a comment", operation, excerpt({&*comment, 1}));
}

bool has_digit(std::string_view cell) { return std::ranges::any_of(cell, is_digit); }

bool is_whole(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return !cell.empty() && std::ranges::all_of(cell, is_digit);
}

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return is_word(cell, word); });
}

bool is_missing(std::string_view cell) {
  return is_one_of(cell, {"", "NA", "N/A", "#N/A", "<NA>", "null", "None", "?"}) || cell == "\\N" ||
         cell == "NaT";
}

std::optional<std::string> respelled(std::string_view cell, char decimal) {
  if (is_word(cell, "true")) return "1";
  if (is_word(cell, "false")) return "0";
  std::string number(cell);
  if (std::any_of(cell.begin(), cell.end(), [](unsigned char c) { return c > 127; })) {
    boost::replace_all(number, "\u2212", "-");
    boost::replace_all(number, "\u2019", "'");
    for (const char* space : {"\u00A0", "\u202F", "\u2009"}) boost::replace_all(number, space, " ");
    boost::trim(number, std::locale::classic());
  }
  if (!ungroup(number, decimal)) return std::nullopt;
  if (number.ends_with(',')) return std::nullopt; // It is a delimiter.
  std::replace(number.begin(), number.end(), decimal, '.');
  respell_exponent(number);
  return parsed<double>(number) ? std::optional(number) : std::nullopt;
}

bool has_two_readings(std::string_view cell) {
  const auto with_point = respelled(cell, '.');
  const auto with_comma = respelled(cell, ',');
  return with_point && with_comma && with_point != with_comma;
}

} // namespace afx::io
