#include "survey.hpp"

#include "check.hpp"
#include "code.hpp"
#include "draw.hpp"
#include "floor.hpp"
#include "record.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>

namespace bench::random {
namespace {

struct Case {
  int64_t number;
  Ref formula;
  std::optional<std::string> error = {};
  double seconds = 0;
  Floor floor = {};
  int64_t kernels = 0; ///< With library calls and copies.

  double ratio() const { return seconds / floor.seconds; }
};

std::vector<Case> draw_cases(Numbers numbers, int64_t shrink) {
  std::vector<Case> cases;
  for (int64_t i = 0; i < numbers.count; ++i)
    cases.push_back({numbers.first + i, draw_formula(numbers.first + i, shrink)});
  return cases;
}

template <class Work> void attempt(Case& one, Work work) try {
  work();
} catch (const std::exception& error) {
  one.error = error.what();
  fmt::print("\nformula {} failed: {}\n{}", one.number, error.what(), code_of(*one.formula));
}

/// One for each core, or as many as fit in memory if each stored every term of the largest formula.
int64_t thread_count(const std::vector<Case>& cases) {
  int64_t largest = 1;
  for (const Case& one : cases) {
    int64_t bytes = 0;
    for (const Term* term : terms_of(*one.formula)) bytes += term->bytes();
    largest = std::max(largest, bytes);
  }
  const int64_t budget = int64_t{afx::default_device().is_cpu() ? 8 : 32} << 30;
  return std::max<int64_t>(std::min<int64_t>(budget / largest, std::thread::hardware_concurrency()),
                           1);
}

void in_parallel(std::vector<Case>& cases, void (*work)(const Term&)) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(thread_count(cases));
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < cases.size(); i = next++)
        attempt(cases[i], [&] { work(*cases[i].formula); });
    });
}

void compile_kernels(const Term& formula) {
  afx::detail::verify(evaluate(formula, make_inputs(formula)));
  afx::synchronize();
}

/// The median of five batches of about 3 ms: shorter than afx::timeit, since there are many.
double median_seconds(const std::function<void()>& call) {
  const auto time_batch = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    afx::synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  time_batch(2);
  const int calls = 1 + static_cast<int>(0.003 / time_batch(2));
  std::array<double, 5> batches{};
  for (double& seconds : batches) seconds = time_batch(calls);
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

void print_case(const Case& one) {
  fmt::print("\nformula {}: {:.2f} of its floor; {:.1f} us, {} floor {:.1f} us, kernels {}\n{}",
             one.number, one.ratio(), one.seconds * 1e6, one.floor.limit, one.floor.seconds * 1e6,
             one.kernels, code_of(*one.formula));
}

void time_case(Case& one, bool with_profile) {
  one.floor = floor_of(*one.formula);
  const Bindings inputs = make_inputs(*one.formula);
  const auto call = [&] { evaluate(*one.formula, inputs); };
  one.seconds = median_seconds(call);
  afx::reset_stats();
  call();
  const afx::Stats cost = afx::stats();
  one.kernels = cost.kernel_launches + cost.library_calls + cost.copies;
  if (!with_profile) return;
  print_case(one);
  const afx::Profile profile;
  for (int i = 0; i < 10; ++i) call();
  fmt::print("{}", profile.report());
}

nlohmann::json report_of(const std::vector<Case>& cases) {
  nlohmann::json report;
  for (const Case& one : cases) {
    nlohmann::json entry{{"number", one.number}, {"code", code_of(*one.formula)}};
    if (one.error) {
      entry["error"] = *one.error;
      report["failed"].push_back(one.number);
    } else if (one.seconds > 0) {
      entry.update({{"us", one.seconds * 1e6},
                    {"floor_us", one.floor.seconds * 1e6},
                    {"limit", one.floor.limit},
                    {"ratio", one.ratio()},
                    {"kernels", one.kernels}});
    }
    report["formulas"].push_back(entry);
  }
  return report;
}

/// Prints the spread of time over floor, and the worst cases.
nlohmann::json summarize(std::vector<Case> cases, int64_t worst) {
  std::ranges::sort(cases, std::greater(), &Case::ratio);
  const int64_t count = std::ssize(cases);
  double logarithms = 0;
  for (const Case& one : cases) logarithms += std::log(one.ratio());
  const double median = (cases[(count - 1) / 2].ratio() + cases[count / 2].ratio()) / 2;
  const double high = cases[count / 20].ratio();
  const double mean = std::exp(logarithms / static_cast<double>(count));
  fmt::print(
      "time / floor of {} formulas: median {:.2f}, 95th percentile {:.2f}, geometric mean {:.2f}\n",
      count, median, high, mean);
  for (int64_t i = 0; i < std::min(worst, count); ++i) print_case(cases[i]);
  return {{"median", median}, {"percentile_95", high}, {"geometric_mean", mean}};
}

} // namespace

nlohmann::json check_formulas(Numbers numbers, int64_t shrink) {
  std::vector<Case> cases = draw_cases(numbers, shrink);
  in_parallel(cases, check_against_unfused);
  fmt::print("{} of {} formulas are right\n",
             std::ranges::count_if(cases, [](const Case& one) { return !one.error; }),
             cases.size());
  return report_of(cases);
}

nlohmann::json time_formulas(Numbers numbers, int64_t shrink, int64_t worst, bool profile) {
  std::vector<Case> cases = draw_cases(numbers, shrink);
  in_parallel(cases, compile_kernels);
  afx::trim_memory();
  for (Case& one : cases)
    if (!one.error) attempt(one, [&] { time_case(one, profile); });
  nlohmann::json report = report_of(cases);
  std::erase_if(cases, [](const Case& one) { return one.error.has_value(); });
  if (!cases.empty()) report.update(summarize(std::move(cases), worst));
  return report;
}

} // namespace bench::random
