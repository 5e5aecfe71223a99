// afx-bench: checks each workload's result, then times it fused, unfused and against its floor.

#include "harness.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <iostream>

namespace bench {
namespace {

constexpr const char* usage = R"(usage: afx-bench [--json FILE] [--check] [--list] [WORKLOAD...]

Runs on the default device; AFX_DEVICE chooses another. A name selects every workload that starts
with it.

  --json FILE  also write the results as JSON
  --check      only check the results, at a small size
  --list       list the workloads
)";

struct Arguments {
  std::string json;
  bool check = false;
  bool list = false;
  std::vector<Workload> workloads;
};

std::vector<Workload> all_workloads() {
  std::vector<Workload> all;
  for (const auto& family : {fused_workloads(), vocabulary_workloads(), awkward_workloads(),
                             product_workloads(), factorization_workloads(), small_workloads()})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

Arguments parse(const std::vector<std::string>& words) {
  const std::vector<Workload> all = all_workloads();
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto is_named = [&](const Workload& workload) { return workload.id.starts_with(*word); };
    if (*word == "--json" && word + 1 != words.end()) arguments.json = *++word;
    else if (*word == "--check") arguments.check = true;
    else if (*word == "--list") arguments.list = true;
    else if (std::any_of(all.begin(), all.end(), is_named))
      std::copy_if(all.begin(), all.end(), std::back_inserter(arguments.workloads), is_named);
    else
      throw std::invalid_argument(fmt::format("'{}' is no option or workload\n\n{}", *word, usage));
  }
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
  fmt::print("{:<20}{:>13}{:>6}{:>11.1f}{:>11.1f}", row.id, row.size,
             row.cost.kernel_launches + row.cost.library_calls + row.cost.copies, row.fused * 1e6,
             row.unfused * 1e6);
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
  if (row.floor) entry["floor_us"] = *row.floor * 1e6;
  if (row.eigen) entry["eigen_us"] = *row.eigen * 1e6;
  return entry;
}

void run(const Arguments& arguments) {
  if (arguments.list) {
    for (const Workload& workload : arguments.workloads) fmt::print("{}\n", workload.id);
    return;
  }
  const bool on_cpu = afx::default_device().is_cpu();
  std::ofstream file;
  if (!arguments.json.empty()) file.open(arguments.json);
  if (!file) throw std::runtime_error(arguments.json + " cannot be written");

  fmt::print("{}\n", device_text());
  if (!arguments.check)
    fmt::print("{:<20}{:>13}{:>6}{:>11}{:>11}{:>11}{:>9}{}\n", "workload", "size", "steps",
               "fused us", "unfused us", "floor us", "/ floor",
               on_cpu ? "   Eigen us  / Eigen" : "");
  nlohmann::json report{{"device", on_cpu ? "cpu" : "cuda"}, {"description", device_text()}};
  for (const Workload& workload : arguments.workloads) {
    Run run(workload.id, arguments.check ? 1024 : on_cpu ? 8 : 1, !arguments.check);
    workload.run(run);
    if (arguments.check) fmt::print("{} is right\n", workload.id);
    else print(run.row());
    report["workloads"].push_back(to_json(run.row()));
  }
  if (file.is_open() && !(file << report.dump(2) << '\n' << std::flush))
    throw std::runtime_error(arguments.json + " could not be written");
}

} // namespace
} // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::count(words.begin(), words.end(), "--help") > 0) std::cout << bench::usage;
  else bench::run(bench::parse(words));
} catch (const std::exception& error) {
  std::cerr << "afx-bench: " << error.what() << '\n';
  return 1;
}
