#include "io/csv/census.hpp"

#include "io/csv/spelling.hpp"

#include <algorithm>

namespace afx::io {
namespace {

/// In UTF-8, the signs of Latin-1 start with C2, and dashes, currencies and arrows with E2.
bool starts_letter(unsigned char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c > 0xC2 && c != 0xE2);
}

/// A whole number before a long word, as in "2019 total", is a name. So are 1st, 2019Q1 and 3_a.
bool is_quantity(std::string_view number, std::string_view unit) {
  if (!has_digit(number) || has_digit(unit) || number.ends_with('_')) return false;
  if (number.find_first_of(".,") != number.npos) return true;
  return unit.size() <= 4 && !is_one_of(unit, {"st", "nd", "rd", "th"});
}

bool is_hexadecimal(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return cell.size() > 2 && is_one_of(cell.substr(0, 2), {"0x"}) &&
         cell.find_first_not_of("0123456789abcdefABCDEF.pP+-", 2) == cell.npos;
}

} // namespace

CellKind kind_of(std::string_view cell) {
  if (is_missing(cell)) return CellKind::missing;
  if (is_number(cell)) return CellKind::number;
  if ((cell.starts_with('#') && cell.size() > 2) || is_hexadecimal(cell)) return CellKind::faulty;
  const std::size_t letter = std::ranges::find_if(cell, starts_letter) - cell.begin();
  if (letter < cell.size())
    return is_quantity(cell.substr(0, letter), cell.substr(letter)) ? CellKind::quantity
                                                                    : CellKind::name;
  if (has_digit(cell)) return CellKind::faulty;
  const bool is_filler = cell.find_first_not_of("-.*?_/ ") == cell.npos ||
                         is_one_of(cell, {"\u2013", "\u2014", "\u2212", "\u2026"});
  return is_filler ? CellKind::filler : CellKind::name;
}

bool looks_like_value(std::string_view name) {
  const std::size_t point = name.find_last_of('.');
  const bool has_fraction = point != name.npos && is_whole(name.substr(point + 1));
  const bool is_bound = name.find_first_of("<>") == 0 && !name.ends_with('>'); // As <LOD is.
  if (is_digit(name.front()) || has_fraction || is_bound) return true;
  // Programs print a null as (null), <nil> or [].
  const std::size_t start = name.find_first_not_of("([{<>}])");
  if (start == name.npos) return true;
  name = name.substr(start, name.find_last_not_of(")]}>%") + 1 - start);
  return !name.empty() &&
         (is_missing(name) ||
          is_one_of(name, {"n.a.",  "n.a",     "n.d.",    "n/d",       "nd",     "nil",
                           "nan",   "missing", "unknown", "undefined", "undef",  "empty",
                           "blank", "invalid", "no data", "error",     "err",    "tbd",
                           "xx",    "xxx",     "yes",     "no",        "\u221E", "-\u221E"}));
}

Census::Census(const Records& row, const std::vector<int64_t>& chosen)
    : lacks_a_column_(std::ranges::any_of(
          chosen, [&](int64_t column) { return column >= std::ssize(row.cells()); })) {
  if (chosen.empty() || lacks_a_column_) cells_ = row.cells();
  else
    for (const int64_t column : chosen) cells_.push_back(row.cells()[column]);
  for (const Cell& cell : cells_) ++counts_[static_cast<int>(kind_of(cell.text))];
}

} // namespace afx::io
