#include "runtime/plan.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace afx::runtime {

std::string describe(const Plan& plan, Device device) {
  const auto count = [&]<class... Kinds>(const char* noun, const Kinds&... /*kinds*/) {
    const auto n = std::count_if(plan.steps.begin(), plan.steps.end(), [](const Step& step) {
      return (std::holds_alternative<Kinds>(step.work) || ...);
    });
    return fmt::format("{} {}{}", n, noun, n == 1 ? "" : "s");
  };
  int64_t bytes = 0;
  for (const int64_t buffer : plan.buffer_bytes) bytes += buffer;

  std::string out =
      fmt::format("plan on {}: {}, {}, {} allocated\n", text(device), count("kernel", KernelStep{}),
                  count("library call", GemmStep{}, SolverStep{}), bytes_text(bytes));
  for (int i = 0; i < count_of(plan.steps); ++i) {
    out += fmt::format("{:3}. {}\n", i + 1, plan.steps[i].summary);
    for (const std::string& note : plan.steps[i].notes) out += fmt::format("       {}\n", note);
  }
  return out;
}

} // namespace afx::runtime
