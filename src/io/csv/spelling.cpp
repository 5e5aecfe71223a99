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
      (end - first) % 4 != 0)
    return false;
  const char mark = number[first];
  for (std::size_t at = first; at < number.size(); ++at)
    if ((number[at] == mark) != (at < end && (at - first) % 4 == 0)) return false;
  std::erase(number, mark);
  return number.find_first_of(marks) == number.npos;
}

} // namespace

void require_valid_marks(const char* operation, std::optional<char> delimiter,
                         std::optional<char> decimal) {
  constexpr std::string_view separators = ",;\t |:!$%&*/<=>@\\^_~";
  if (delimiter && separators.find(*delimiter) == separators.npos)
    fail<ValueError>("{}: {} cannot be a delimiter", operation, excerpt({&*delimiter, 1}));
  if (decimal && decimal != '.' && decimal != ',')
    fail<ValueError>("{}: the decimal mark is '.' or ',', and not {}", operation,
                     excerpt({&*decimal, 1}));
}

bool is_missing(std::string_view cell) {
  constexpr std::array words{"", "NA", "N/A", "#N/A", "<NA>", "null", "None", "?"};
  return std::any_of(words.begin(), words.end(),
                     [&](const char* word) { return is_word(cell, word); });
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
  std::replace(number.begin(), number.end(), 'D', 'E'); // Fortran's exponent
  return parsed<double>(number) ? std::optional(number) : std::nullopt;
}

bool has_two_readings(std::string_view cell) {
  const auto with_point = respelled(cell, '.');
  const auto with_comma = respelled(cell, ',');
  return with_point && with_comma && with_point != with_comma;
}

} // namespace afx::io
