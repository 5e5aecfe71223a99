#include "runtime/plan.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace afx::runtime {

std::vector<Use> uses_of(const Step& step) {
  std::vector<Use> uses;
  const auto add = [&](Address address, bool is_written) {
    uses.push_back({address.buffer, is_written});
  };
  std::visit(Overloaded{[&](const KernelStep& kernel) {
                          for (const auto& pointer : kernel.pointers)
                            add(pointer.address, pointer.is_written);
                        },
                        [&](GemmStep gemm) {
                          gemm.visit_addresses([&](Address& x) { add(x, &x == &gemm.c); });
                        },
                        [&](const SolverStep& solver) {
                          for (const auto& array : solver.arrays) add(array.start, uses.empty());
                        },
                        [&](const TransformStep& transform) {
                          for (const Address input : transform.inputs) add(input, false);
                          add(transform.output, true);
                        },
                        [&](const CopyStep& copy) {
                          add(copy.from, false);
                          add(copy.to, true);
                        },
                        [&](const GuardStep& guard) { add(guard.verdict, false); }},
             step.work);
  return uses;
}

std::string describe(const Plan& plan, Device device) {
  const auto count = [&]<class... Kinds>(const char* noun, const Kinds&... /*kinds*/) {
    const auto n = std::count_if(plan.steps.begin(), plan.steps.end(), [](const Step& step) {
      return (std::holds_alternative<Kinds>(step.work) || ...);
    });
    return fmt::format("{} {}{}", n, noun, n == 1 ? "" : "s");
  };
  int64_t bytes = 0;
  for (const int64_t buffer : plan.buffer_bytes) bytes += buffer;

  std::string out = fmt::format(
      "plan on {}: {}, {}, {} allocated\n", text(device), count("kernel", KernelStep{}),
      count("library call", GemmStep{}, SolverStep{}, TransformStep{}), bytes_text(bytes));
  if (plan.is_stepwise) out += "its arrays are not all on the device, so it runs step by step\n";
  for (int i = 0; i < count_of(plan.steps); ++i) {
    out += fmt::format("{:3}. {}\n", i + 1, plan.steps[i].summary);
    for (const std::string& note : plan.steps[i].notes) out += fmt::format("       {}\n", note);
  }
  return out;
}

} // namespace afx::runtime
