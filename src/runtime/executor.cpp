#include "runtime/executor.hpp"

#include "runtime/counters.hpp"
#include "runtime/split_gemm.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace afx::runtime {
namespace {

using Complex = std::complex<double>;

Number value_of(const Coefficient& coefficient, DType type, std::span<const Number> numbers) {
  Complex value = coefficient.negated ? -1 : 1;
  for (const auto& [number, divides, conjugated] : coefficient.factors) {
    auto factor = number_as<Complex>(numbers[number]);
    if (conjugated) factor = std::conj(factor);
    value = divides ? value / factor : value * factor;
  }
  return cast_number(value, type);
}

bool is_safe(const Coefficient& coefficient, DType type, std::span<const Number> numbers) {
  if (coefficient.factors.empty()) return true;
  const double size = std::abs(number_as<Complex>(value_of(coefficient, type, numbers)));
  return real_type(type) == DType::float32 ? std::isnormal(static_cast<float>(size))
                                           : std::isnormal(size);
}

class PooledWorkspace : public Workspace {
public:
  explicit PooledWorkspace(Pool& pool) : pool_(pool) {}
  void* reserve(int64_t bytes) override {
    return blocks_.emplace_back(pool_.allocate(bytes)).data();
  }

private:
  Pool& pool_;
  std::vector<Block> blocks_;
};

struct Runner {
  Context& context;
  const Addresses& addresses;
  std::span<const Number> numbers;

  std::byte* at(Address address) const { return addresses[address.buffer] + address.byte; }

  void operator()(const KernelStep& step) const {
    SmallVector<std::uint64_t, 128> words(step.words.begin(), step.words.end());
    for (const auto& [word, address] : step.pointers)
      words[word] = reinterpret_cast<std::uintptr_t>(at(address));
    for (const auto& [word, number] : step.numbers)
      std::memcpy(&words[word], numbers[number].bits.data(), size_of(numbers[number].type));
    step.module->launch(step.launch, {words.data(), words.size()});
  }

  Magnitudes magnitudes_of(const SplitFactor& factor) const {
    std::array<std::uint32_t, 2> bits{};
    for (const int i : {0, 1}) context.backend->download(&bits[i], at(factor.range[i]), 4);
    return {std::bit_cast<float>(bits[0]), std::bit_cast<float>(0U - bits[1])};
  }

  /// Waits to learn whether the parts will do.
  bool try_in_parts(const GemmStep& step, const GemmArguments& arguments) const {
    const auto& [a, b] = *step.split;
    ++counters().waits;
    if (!can_split(magnitudes_of(a), magnitudes_of(b), step.call.k)) return false;
    const auto parts = [&](const SplitFactor& x) {
      return Parts{at(x.parts[0]), at(x.parts[1]), at(x.parts[2])};
    };
    multiply_in_parts(context.backend->library(), step.call, arguments, parts(a), parts(b));
    return true;
  }

  void operator()(const GemmStep& step) const {
    const DType type = step.call.type;
    const GemmArguments arguments{value_of(step.alpha, type, numbers),
                                  step.accumulates ? value_of(step.beta, type, numbers)
                                                   : cast_number(0, type),
                                  at(step.a),
                                  at(step.b),
                                  at(step.c),
                                  step.call.adds_bias ? at(step.bias) : nullptr};
    if (!step.split || !try_in_parts(step, arguments))
      context.backend->library().gemm(step.call, arguments);
  }

  void operator()(const SolverStep& step) const {
    std::vector<void*> arrays;
    ir::Solver call = step.call;
    for (int64_t item = 0; item < step.call.batch; item += call.at_once) {
      call.batch = static_cast<int>(std::min<int64_t>(call.at_once, step.call.batch - item));
      arrays.clear();
      for (const auto& [start, stride] : step.arrays) arrays.push_back(at(start) + item * stride);
      PooledWorkspace workspace(context.pool);
      if (call.routine == ir::Routine::sort)
        context.backend->sort(call, arrays[0], static_cast<std::int32_t*>(arrays[1]), workspace);
      else context.backend->library().solve(call, arrays, workspace);
    }
  }

  void operator()(const CopyStep& step) const {
    context.backend->copy(at(step.to), at(step.from), step.bytes);
  }
};

/// Solvers and split products wait for the device, or ask the pool for memory.
bool is_recordable(const Step& step) {
  const auto* gemm = std::get_if<GemmStep>(&step.work);
  return gemm != nullptr ? !gemm->split : !std::holds_alternative<SolverStep>(step.work);
}

void run_with_replays(Plan& plan, const Runner& runner) {
  SmallVector<std::uint64_t, 64> arguments;
  for (std::byte* address : runner.addresses)
    arguments.push_back(std::bit_cast<std::uintptr_t>(address));
  for (const Number& number : runner.numbers)
    arguments.insert(arguments.end(), number.bits.begin(), number.bits.end());

  for (auto first = plan.steps.begin(); first != plan.steps.end();) {
    const std::span stretch(first, std::find_if_not(first, plan.steps.end(), is_recordable));
    if (stretch.empty()) {
      std::visit(runner, first++->work);
      continue;
    }
    plan.replays[static_cast<int>(first - plan.steps.begin())].run(
        {arguments.data(), arguments.size()},
        [&] {
          for (const Step& step : stretch) std::visit(runner, step.work);
        },
        [&] { return runner.context.backend->make_recording(); });
    first += std::ssize(stretch);
  }
}

void count(const Step& step) {
  Stats& stats = counters();
  ++(std::holds_alternative<KernelStep>(step.work) ? stats.kernel_launches
     : std::holds_alternative<CopyStep>(step.work) ? stats.copies
                                                   : stats.library_calls);
}

} // namespace

bool has_safe_coefficients(const Plan& plan, std::span<const Number> numbers) {
  return std::all_of(plan.steps.begin(), plan.steps.end(), [&](const Step& step) {
    const auto* gemm = std::get_if<GemmStep>(&step.work);
    return gemm == nullptr || (is_safe(gemm->alpha, gemm->call.type, numbers) &&
                               is_safe(gemm->beta, gemm->call.type, numbers));
  });
}

Blocks execute(Plan& plan, Context& context, Addresses& addresses,
               std::span<const Number> numbers) {
  Blocks blocks;
  addresses.resize(plan.given);
  for (const int64_t bytes : plan.buffer_bytes)
    addresses.push_back(blocks.emplace_back(context.pool.allocate(bytes)).data());
  for (const Step& step : plan.steps) // Loading a library allocates too.
    if (std::holds_alternative<GemmStep>(step.work)) context.backend->library();

  const Options& options = detail::options();
  const Runner runner{context, addresses, numbers};
  const bool replays = options.graphs && context.backend->target().replays;
  for (const Step& step : plan.steps) {
    if (options.debug >= 1) log_line(step.summary);
    if (!replays) std::visit(runner, step.work);
    count(step);
  }
  if (replays) run_with_replays(plan, runner);
  return blocks;
}

} // namespace afx::runtime
