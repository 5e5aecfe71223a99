#include "harness.hpp"

#include "floors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bench {

int64_t Run::side(int64_t full) const {
  return static_cast<int64_t>(static_cast<double>(full) / std::sqrt(shrink_));
}

void Run::name_size(const afx::Shape& shape) {
  if (row_.size.empty()) row_.size = fmt::to_string(fmt::join(shape, "x"));
}

void Run::compare(int64_t size, const std::function<double(int64_t)>& actual,
                  const std::function<double(int64_t)>& expected, double tolerance) const {
  const int64_t samples = std::min<int64_t>(size, size < 1000 ? 8 : 997);
  for (int64_t sample = 0; sample < samples; ++sample) {
    const int64_t i = (size - 1) * sample / std::max<int64_t>(samples - 1, 1);
    const double wanted = expected(i);
    if (!(std::abs(actual(i) - wanted) <= tolerance * std::max(1.0, std::abs(wanted))))
      throw std::runtime_error(
          fmt::format("{}: element {} is {} instead of {}", row_.id, i, actual(i), wanted));
  }
}

void Run::measure(const std::function<void()>& work) {
  afx::reset_stats();
  work();
  row_.cost = afx::stats();
  if (mode_ == Mode::check) return;
  row_.fused = afx::timeit(work);
  if (mode_ == Mode::profile) {
    const afx::Profile profile;
    for (int call = 0; call < 10; ++call) work();
    fmt::print("{}", profile.report());
  }
  const afx::ScopedOptions guard({.fusion = false});
  row_.unfused = afx::timeit(work);
}

void Run::time_program(const std::function<double()>& program) {
  using Clock = std::chrono::steady_clock;
  const auto timed = [&] {
    afx::synchronize();
    afx::reset_stats();
    const Clock::time_point start = Clock::now();
    row_.check = program();
    afx::synchronize();
    row_.cost = afx::stats();
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  row_.first_run = timed();
  std::vector<double> times;
  double spent = 0;
  while (times.size() < 9 && spent < 1) spent += times.emplace_back(timed());
  std::ranges::sort(times);
  row_.fused = times[times.size() / 2];
  if (mode_ != Mode::profile) return;
  const afx::Profile profile;
  program();
  fmt::print("{}", profile.report());
}

void Run::floor(const std::function<double()>& seconds) {
  if (mode_ != Mode::check) row_.floor = seconds();
}

void Run::floor_bytes(int64_t bytes) {
  floor([&] { return memory_floor(bytes); });
}

void Run::eigen(const std::function<std::function<void()>()>& prepare) {
  if (mode_ != Mode::check && afx::default_device().is_cpu()) row_.eigen = afx::timeit(prepare());
}

} // namespace bench
