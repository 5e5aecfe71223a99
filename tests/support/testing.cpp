#include "support/testing.hpp"

namespace afx::test {
namespace {

bool is_close(double actual, double expected, double allowance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (allowance == 0 || std::isinf(expected))
    return actual == expected && std::signbit(actual) == std::signbit(expected);
  return std::abs(actual - expected) <= allowance;
}

} // namespace

std::string mismatch(const Values& actual, const Values& expected, double tolerance) {
  std::ostringstream out;
  out.precision(17);
  if (actual.data.size() != expected.data.size()) {
    out << actual.data.size() << " elements instead of " << expected.data.size();
    return out.str();
  }
  for (std::size_t i = 0; i < actual.data.size(); ++i) {
    const c128 got = actual.data[i];
    const c128 wanted = expected.data[i];
    const double allowance = tolerance == 0 ? 0 : tolerance * std::max(1.0, std::abs(wanted));
    if (is_close(got.real(), wanted.real(), allowance) &&
        is_close(got.imag() + 0.0, wanted.imag() + 0.0, allowance))
      continue;
    out << "element " << i << " is " << got << " instead of " << wanted;
    break;
  }
  return out.str();
}

std::string lacks(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts)
    if (text.find(part) == std::string::npos)
      return (std::ostringstream() << "no \"" << part << "\" in: " << text).str();
  return "";
}

std::pair<unsigned, unsigned> seeds_from(const char* variable, unsigned count) {
  unsigned first = 0;
  char colon = 0;
  if (const char* text = std::getenv(variable)) std::istringstream(text) >> first >> colon >> count;
  return {first, count};
}

Stats cost_of(const std::function<void()>& action) {
  reset_stats();
  const int64_t before = stats().live_bytes;
  action();
  Stats cost = stats();
  cost.peak_bytes -= before;
  cost.live_bytes -= before;
  return cost;
}

} // namespace afx::test
