// afx-bench: checks each workload's result, then times it fused, unfused and against its floor.

#include "expression.hpp"
#include "harness.hpp"
#include "random/survey.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iostream>

namespace bench {
namespace {

constexpr const char* usage =
    R"(usage: afx-bench [--json FILE] [--shrink N] [--check] [--profile] [--list] [WORKLOAD...]
       afx-bench --random SEED:COUNT [--worst N] [--json FILE] [--shrink N] [--check] [--profile]
       afx-bench --expression TEXT [NAME=[TYPE:]SHAPE...]
       afx-bench --csv FILE

Runs on the default device; AFX_DEVICE chooses another. A name selects every workload that starts
with it. Those of `loops` and `jobs` are whole programs, and are always timed at their full size.

  --json FILE  also write the results as JSON
  --shrink N   with 1/N of the elements; by default 1 on a GPU and 8 on the CPU
  --check      only check the results, at a small size
  --profile    also show what each step takes, over ten calls
  --list       list the workloads

--random draws the formulas numbered SEED, SEED + 1, ..., and times each against a floor that follows
from the formula alone. It prints the spread of time / floor, and the code of the worst ten, or of
--worst N. With --check it compares each result with the unfused one instead.

--expression compiles a formula of your own, shows its plan, and times it fused and unfused. The
inputs are uniform on [0, 1), and of type Array<float> unless named; by default, long x, y and z.

  afx-bench --expression 'sum(square(x - y))'
  afx-bench --expression 'tanh(A.t() * v)' 'A=Matrix<double>:4000x300' 'v=Vector<double>:4000'

--csv prints the seconds that loading a table takes, and its sum.
)";

struct Arguments {
  std::string json;
  std::optional<int64_t> shrink;
  bool check = false;
  bool profile = false;
  bool list = false;
  std::vector<Workload> workloads;
  std::optional<random::Numbers> random;
  int64_t worst = 10;
};

std::vector<Workload> all_workloads() {
  std::vector<Workload> all;
  for (const auto& family :
       {fused_workloads(), vocabulary_workloads(), awkward_workloads(), product_workloads(),
        contraction_workloads(), factorization_workloads(), signal_workloads(), small_workloads(),
        formula_workloads(), small_matrix_workloads(), loop_workloads(), model_workloads(),
        simulation_workloads(), gradient_workloads()})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

int64_t number_in(std::string_view word, const char* what, int64_t least, int64_t most) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size() || number < least || number > most)
    throw std::invalid_argument(
        fmt::format("{} takes {} to {}, and not '{}'", what, least, most, word));
  return number;
}

random::Numbers numbers_in(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos)
    throw std::invalid_argument(fmt::format("--random takes SEED:COUNT, and not '{}'", word));
  return {number_in(word.substr(0, colon), "SEED", 0, INT64_MAX / 2),
          number_in(word.substr(colon + 1), "COUNT", 1, 100'000)};
}

Arguments parse(const std::vector<std::string>& words) {
  const std::vector<Workload> all = all_workloads();
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto is_named = [&](const Workload& workload) { return workload.id.starts_with(*word); };
    const auto has_value = [&](const char* option) {
      return *word == option && word + 1 != words.end();
    };
    if (has_value("--json")) arguments.json = *++word;
    else if (has_value("--shrink")) arguments.shrink = number_in(*++word, "--shrink", 1, 32768);
    else if (has_value("--random")) arguments.random = numbers_in(*++word);
    else if (has_value("--worst")) arguments.worst = number_in(*++word, "--worst", 0, 100'000);
    else if (*word == "--check") arguments.check = true;
    else if (*word == "--profile") arguments.profile = true;
    else if (*word == "--list") arguments.list = true;
    else if (std::any_of(all.begin(), all.end(), is_named))
      std::copy_if(all.begin(), all.end(), std::back_inserter(arguments.workloads), is_named);
    else
      throw std::invalid_argument(fmt::format("'{}' is no option or workload\n\n{}", *word, usage));
  }
  if (arguments.random && (arguments.list || !arguments.workloads.empty()))
    throw std::invalid_argument("--random takes no workloads");
  if (arguments.workloads.empty()) arguments.workloads = all;
  return arguments;
}

std::string device_text() {
  const std::vector<afx::DeviceInfo> all = afx::devices();
  return std::find_if(all.begin(), all.end(),
                      [](const auto& info) { return info.device == afx::default_device(); })
      ->description;
}

void print(const Row& row) {
  const auto print_beside = [&](std::optional<double> other) {
    if (other) fmt::print("{:>11.1f}{:>9.2f}", *other * 1e6, row.fused / *other);
    else fmt::print("{:20}", "");
  };
  fmt::print("{:<24}{:>14}{:>6}{:>11.1f}{:>11}", row.id, row.size,
             row.cost.kernel_launches + row.cost.library_calls + row.cost.copies, row.fused * 1e6,
             row.first_run ? "" : fmt::format("{:.1f}", row.unfused * 1e6));
  print_beside(row.floor);
  if (row.eigen) print_beside(row.eigen);
  std::cout << '\n' << std::flush;
}

nlohmann::json to_json(const Row& row) {
  nlohmann::json entry{{"id", row.id},
                       {"size", row.size},
                       {"fused_us", row.fused * 1e6},
                       {"unfused_us", row.unfused * 1e6},
                       {"kernel_launches", row.cost.kernel_launches},
                       {"library_calls", row.cost.library_calls},
                       {"copies", row.cost.copies}};
  if (row.first_run) entry.update({{"first_us", *row.first_run * 1e6}, {"check", *row.check}});
  if (row.floor) entry["floor_us"] = *row.floor * 1e6;
  if (row.eigen) entry["eigen_us"] = *row.eigen * 1e6;
  return entry;
}

int64_t shrink_of(const Arguments& arguments) {
  if (arguments.shrink) return *arguments.shrink;
  if (arguments.check) return 1024;
  return afx::default_device().is_cpu() ? 8 : 1;
}

nlohmann::json run_workloads(const Arguments& arguments) {
  if (!arguments.check)
    fmt::print("{:<24}{:>14}{:>6}{:>11}{:>11}{:>11}{:>9}{}\n", "workload", "size", "steps",
               "fused us", "unfused us", "floor us", "/ floor",
               afx::default_device().is_cpu() ? "   Eigen us  / Eigen" : "");
  nlohmann::json rows;
  for (const Workload& workload : arguments.workloads) {
    Run run(workload.id, shrink_of(arguments),
            arguments.check     ? Run::Mode::check
            : arguments.profile ? Run::Mode::profile
                                : Run::Mode::time);
    workload.run(run);
    if (arguments.check) fmt::print("{} is right\n", workload.id);
    else print(run.row());
    rows.push_back(to_json(run.row()));
  }
  return rows;
}

nlohmann::json run_random(const Arguments& arguments) {
  if (arguments.check) return random::check_formulas(*arguments.random, shrink_of(arguments));
  return random::time_formulas(*arguments.random, shrink_of(arguments), arguments.worst,
                               arguments.profile);
}

void run(const Arguments& arguments) {
  if (arguments.list) {
    for (const Workload& workload : arguments.workloads) fmt::print("{}\n", workload.id);
    return;
  }
  std::ofstream file;
  if (!arguments.json.empty()) file.open(arguments.json);
  if (!file) throw std::runtime_error(arguments.json + " cannot be written");

  fmt::print("{}\n", device_text());
  nlohmann::json report{{"device", afx::default_device().is_cpu() ? "cpu" : "cuda"},
                        {"description", device_text()}};
  if (arguments.random) report.update(run_random(arguments));
  else report["workloads"] = run_workloads(arguments);
  if (file.is_open() && !(file << report.dump(2) << '\n' << std::flush))
    throw std::runtime_error(arguments.json + " could not be written");
  if (report.contains("failed"))
    throw std::runtime_error("these formulas failed: " + report["failed"].dump());
}

void time_csv(const std::string& path) {
  const auto load = [&] { return afx::load_csv<double>(path); };
  fmt::print("{} {}\n", afx::timeit(load), sum(load()).item());
}

} // namespace
} // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::count(words.begin(), words.end(), "--help") > 0) std::cout << bench::usage;
  else if (words.size() >= 2 && words[0] == "--expression")
    return bench::time_expression(words[1], std::span(words).subspan(2));
  else if (words.size() == 2 && words[0] == "--csv") bench::time_csv(words[1]);
  else bench::run(bench::parse(words));
} catch (const std::exception& error) {
  std::cerr << "afx-bench: " << error.what() << '\n';
  return 1;
}
