#include "runtime/plan.hpp"

#include <map>

namespace afx::runtime {

int64_t traffic_of(const KernelStep& step, bool is_written) {
  std::map<int, std::multimap<int64_t, int64_t>> stretches; // By array, and then by start.
  for (const KernelStep::Pointer& pointer : step.pointers)
    if (pointer.is_written == is_written)
      stretches[pointer.array].emplace(pointer.address.byte, pointer.address.byte + pointer.bytes);
  int64_t total = 0;
  for (const auto& [array, own] : stretches)
    for (int64_t counted_until = INT64_MIN; const auto& [start, end] : own) {
      total += std::max<int64_t>(end - std::max(start, counted_until), 0);
      counted_until = std::max(counted_until, end);
    }
  return total;
}

SmallVector<KernelPart, 1> parts_of(const KernelStep& step) {
  if (!step.code->sequence) return {{&step.code->kernel, step.words}};
  SmallVector<KernelPart, 1> parts;
  std::span<const std::uint64_t> rest = std::span(step.words).subspan(prelude::head_words);
  for (const ir::Sequence::Part& part : step.code->sequence->parts) {
    parts.push_back({&part.kernel, rest.subspan(prelude::shape_words)});
    rest = parts.back().words.subspan(part.words);
  }
  return parts;
}

bool is_slow(const Step& step, const DeviceProfile& device) {
  constexpr double brief = 1 << 16; // Instructions, which take some microseconds.
  return std::visit(
      Overloaded{[&](const KernelStep& kernel) {
                   if (!device.is_synchronous) return false;
                   double all = 0;
                   for (const auto& [part, words] : parts_of(kernel)) {
                     double points = 1;
                     for (std::size_t axis = 0; axis < part->axes.size(); ++axis)
                       points *=
                           static_cast<double>(words[ir::ArgumentLayout::first_extent + axis]);
                     all += points;
                   }
                   return all * kernel.code->cost > brief;
                 },
                 [&](const GemmStep& gemm) {
                   const ir::Gemm& call = gemm.call;
                   return gemm.bf16_parts ||
                          (device.is_synchronous &&
                           1.0 * call.batch * call.m * call.n * call.k > 8 * brief);
                 },
                 [&](const CopyStep& copy) {
                   return device.is_synchronous && static_cast<double>(copy.bytes) > 8 * brief;
                 },
                 // The Lock is what keeps the collectives of a process in order.
                 [](const LibraryStep& transform) {
                   return !std::holds_alternative<ir::Collective>(transform.call);
                 },
                 [&](const CheckStep&) { return !device.is_synchronous; },
                 [](const SolverStep&) { return true; }},
      step.work);
}

std::vector<Use> uses_of(const Step& step) {
  std::vector<Use> uses;
  const auto add = [&](Address address, bool is_written) {
    uses.push_back({address.buffer, is_written});
  };
  std::visit(Overloaded{[&](const KernelStep& kernel) {
                          for (const auto& pointer : kernel.pointers)
                            add(pointer.address, pointer.is_written);
                        },
                        [&](const GemmStep& gemm) {
                          const auto read = [&](Address address) {
                            add(address, false);
                            return address;
                          };
                          read(gemm.a);
                          read(gemm.b);
                          add(gemm.c, true);
                          if (gemm.call.adds_bias) read(gemm.bias);
                          if (gemm.bf16_parts)
                            for (const auto& factor : *gemm.bf16_parts) factor.map(read);
                        },
                        [&](const SolverStep& solver) {
                          for (const auto& array : solver.arrays) add(array.start, uses.empty());
                        },
                        [&](const LibraryStep& transform) {
                          for (const Address input : transform.inputs) add(input, false);
                          add(transform.output, true);
                        },
                        [&](const CopyStep& copy) {
                          add(copy.from, false);
                          add(copy.to, true);
                        },
                        [&](const CheckStep& check) { add(check.verdict, false); }},
             step.work);
  return uses;
}

} // namespace afx::runtime
