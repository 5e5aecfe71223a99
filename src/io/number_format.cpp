#include "io/number_format.hpp"

#include "support/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace afx::io {
namespace {

using detail::Category;

constexpr int precision = 8;

double rounded(double x, DType type) { return number_as<double>(cast_number(x, type)); }

/// From here on a type is shown with an exponent, lest the digits claim more than it holds.
double positional_limit(DType type, double for_double) {
  return type == DType::float64 ? for_double : type == DType::float32 ? 1e6 : 1e3;
}

/// A finite number, cut at its point and its exponent.
struct Parts {
  explicit Parts(const std::string& text) {
    const std::size_t e = std::min(text.find('e'), text.size());
    const std::size_t point = std::min(text.find('.'), e);
    whole = text.substr(0, point);
    if (point < e) fraction = text.substr(point + 1, e - point - 1);
    if (e < text.size()) exponent = std::stoi(text.substr(e + 1));
  }

  Parts trimmed() && {
    fraction.erase(fraction.find_last_not_of('0') + 1);
    return std::move(*this);
  }

  std::string whole;
  std::string fraction;
  int exponent = 0;
};

/// In scientific notation, with the fewest digits that read back as the same value of `type`.
Parts shortest(double x, DType type) {
  for (int digits = 0;; ++digits) {
    const std::string text = fmt::format("{:.{}e}", x, digits);
    double back = 0;
    std::from_chars(text.data(), text.data() + text.size(), back);
    if (rounded(back, type) == x) return Parts(text);
  }
}

Parts positional(double x, DType type, int most_digits) {
  const Parts digits = shortest(x, type);
  return Parts(fmt::format("{:.{}f}", x,
                           std::clamp(count_of(digits.fraction) - digits.exponent, 0, most_digits)))
      .trimmed();
}

std::string special_text(double x) { return std::isnan(x) ? "nan" : x < 0 ? "-inf" : "inf"; }

std::string with_sign(const std::string& text) { return text.starts_with('-') ? text : '+' + text; }

bool needs_exponent(const std::vector<double>& values, DType type) {
  double least = INFINITY;
  double most = 0;
  for (const double x : values) {
    if (!std::isfinite(x) || x == 0) continue;
    least = std::min(least, std::abs(x));
    most = std::max(most, std::abs(x));
  }
  return most >= positional_limit(type, 1e8) || least < rounded(1e-4, type) ||
         rounded(most / least, type) > 1000;
}

void pad_left(std::vector<std::string>& texts, std::size_t least_width = 0) {
  for (const std::string& text : texts) least_width = std::max(least_width, text.size());
  for (std::string& text : texts) text.insert(0, least_width - text.size(), ' ');
}

std::vector<std::string> aligned_reals(const std::vector<double>& values, DType type,
                                       bool show_plus) {
  const bool scientific = needs_exponent(values, type);
  int digits = 0;
  int exponent_digits = 2;
  for (const double x : values) {
    if (!std::isfinite(x)) continue;
    Parts parts = scientific ? shortest(x, type) : positional(x, type, precision);
    if (count_of(parts.fraction) > precision)
      parts = Parts(fmt::format("{:.{}e}", x, precision)).trimmed();
    digits = std::max(digits, count_of(parts.fraction));
    if (std::abs(parts.exponent) >= 100) exponent_digits = 3;
  }

  std::vector<std::string> texts;
  for (const double x : values) {
    std::string text = special_text(x);
    if (std::isfinite(x)) {
      const Parts parts =
          scientific ? Parts(fmt::format("{:.{}e}", x, digits)) : positional(x, type, precision);
      text = fmt::format("{}.{:<{}}", parts.whole, parts.fraction, digits);
      if (scientific) text += fmt::format("e{:+0{}}", parts.exponent, exponent_digits + 1);
    }
    texts.push_back(show_plus ? with_sign(text) : text);
  }
  pad_left(texts);
  return texts;
}

std::string real_text(double x, DType type, bool keep_point) {
  if (!std::isfinite(x)) return special_text(x);
  const bool scientific =
      x != 0 && (std::abs(x) < 1e-4 || std::abs(x) >= positional_limit(type, 1e16));
  const Parts parts = scientific ? shortest(x, type) : positional(x, type, 32);
  const std::string text =
      parts.fraction.empty() ? parts.whole : parts.whole + '.' + parts.fraction;
  if (scientific) return fmt::format("{}e{:+03}", text, parts.exponent);
  return parts.fraction.empty() && keep_point ? text + ".0" : text;
}

} // namespace

std::vector<std::string> aligned_texts(std::span<const Number> numbers) {
  const DType type = numbers.front().type;
  std::vector<std::string> texts;
  if (!is_inexact(type)) {
    for (const Number& number : numbers) texts.push_back(scalar_text(number));
    pad_left(texts, type == DType::boolean ? 5 : 0);
    return texts;
  }

  std::vector<double> reals;
  std::vector<double> imaginaries;
  for (const Number& number : numbers) {
    reals.push_back(number_as<std::complex<double>>(number).real());
    imaginaries.push_back(number_as<std::complex<double>>(number).imag());
  }
  texts = aligned_reals(reals, real_type(type), false);
  if (!is_complex(type)) return texts;
  std::vector<std::string> tails = aligned_reals(imaginaries, real_type(type), true);
  for (std::size_t i = 0; i < texts.size(); ++i)
    texts[i] += tails[i].insert(tails[i].find_last_not_of(' ') + 1, "j");
  return texts;
}

std::string scalar_text(const Number& number) {
  const DType type = number.type;
  if (type == DType::boolean) return number_as<bool>(number) ? "True" : "False";
  if (is_unsigned(type)) return std::to_string(number_as<std::uint64_t>(number));
  if (category(type) == Category::integer) return std::to_string(number_as<int64_t>(number));

  const auto z = number_as<std::complex<double>>(number);
  if (!is_complex(type)) return real_text(z.real(), type, true);
  std::string imaginary = real_text(z.imag(), real_type(type), false) + 'j';
  if (z.real() == 0 && !std::signbit(z.real())) return imaginary;
  return fmt::format("({}{})", real_text(z.real(), real_type(type), false), with_sign(imaginary));
}

} // namespace afx::io
