#include "io/csv/units.hpp"

#include "io/csv/spelling.hpp"

#include <algorithm>

namespace afx::io {
namespace {

/// Those that take a prefix.
bool is_metric_symbol(std::string_view text) {
  static constexpr std::string_view symbols[] = {
      "m",  "g",  "s",  "A",  "K",  "mol", "cd", "Hz",  "N",   "Pa",  "J",   "W",   "C",
      "V",  "F",  "S",  "T",  "H",  "L",   "l",  "t",   "M",   "B",   "b",   "eV",  "Wh",
      "Ah", "VA", "Nm", "Gy", "Sv", "Bq",  "Da", "bar", "bit", "bps", "cal", "rad", "pc"};
  return std::ranges::count(symbols, text) > 0;
}

bool is_unit_word(std::string_view text) {
  return is_one_of(text, {"sec", "msec", "min",  "h",    "hr",  "d",   "yr",  "deg", "degC", "degF",
                          "ppm", "ppb",  "ppt",  "rpm",  "bpm", "fps", "mph", "kph", "kn",   "psi",
                          "atm", "mmHg", "inHg", "torr", "in",  "ft",  "yd",  "mi",  "lb",   "lbs",
                          "lbf", "oz",   "ha",   "hp",   "px",  "au",  "sr",  "lm",  "lx",   "dBm",
                          "dBA", "ohm",  "kohm", "KiB",  "MiB", "GiB", "KB",  "pH",  "NTU",  "PSU",
                          "UTC", "USD",  "EUR",  "GBP",  "JPY", "CHF", "CNY"});
}

} // namespace

bool looks_like_unit(std::string_view name) {
  // In UTF-8, C2 starts the signs of degrees, micro and powers, and CE the Greek mu and omega.
  if (name.find_first_of("[(/%^$\xC2\xCE") != name.npos ||
      is_one_of(name, {"\u20AC", "\u2030", "\u2103", "\u2126", "\u00C5"}))
    return true;
  if (is_one_of(name, {"t", "f"})) return false; // R and PostgreSQL write true and false so.
  if (is_number(name.substr(name.rfind(' ') + 1))) return false; // As in `USD 5`.
  name = name.substr(0, name.find_first_of(" *.-_23"));          // As in `kg m-3`.
  constexpr std::string_view prefixes = "fpnumcdhkMGT";
  return is_metric_symbol(name) || is_unit_word(name) ||
         (name.find_first_of(prefixes) == 0 && is_metric_symbol(name.substr(1)));
}

} // namespace afx::io
