#include "runtime/run/runner.hpp"

#include "runtime/communicator.hpp"
#include "runtime/counters.hpp"
#include "runtime/describe.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/coefficient.hpp"
#include "runtime/run/split_gemm.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <bit>

namespace afx::runtime {
namespace {

class PooledWorkspace : public Workspace {
public:
  explicit PooledWorkspace(Memory& memory) : memory_(memory) {}
  ~PooledWorkspace() override {
    const Lock lock;
    blocks_.clear();
  }
  PooledWorkspace(const PooledWorkspace&) = delete;
  PooledWorkspace& operator=(const PooledWorkspace&) = delete;

  void* reserve(int64_t bytes) override {
    const Lock lock;
    return blocks_.emplace_back(memory_.allocate(bytes)).data();
  }

private:
  Memory& memory_;
  std::vector<Block> blocks_;
};

struct Runner {
  Context& context;
  const Addresses& addresses;
  std::span<const Number> numbers;
  const Step& whole;

  std::byte* at(Address address) const { return addresses[address.buffer] + address.byte; }

  void operator()(const KernelStep& step) const {
    Words words = words_of(step, addresses, numbers);
    step.code->module->launch(step.launch, {words.data(), words.size()});
  }

  Magnitudes magnitudes_of(const prim::Bf16Parts<Address>& factor) const {
    std::array<std::uint32_t, 2> bits{};
    context.backend->download(&bits.front(), at(factor.greatest), 4);
    context.backend->download(&bits.back(), at(factor.least), 4);
    return {std::bit_cast<float>(bits[0]), std::bit_cast<float>(0U - bits[1])};
  }

  /// Waits to learn whether the parts will do.
  bool try_in_parts(const GemmStep& step, const GemmArguments& arguments) const {
    const auto& [a, b] = *step.bf16_parts;
    if (!can_split(magnitudes_of(a), magnitudes_of(b), step.call.k)) return false;
    const auto parts = [&](const prim::Bf16Parts<Address>& x) {
      return Parts{at(x.parts[0]), at(x.parts[1]), at(x.parts[2])};
    };
    multiply_in_parts(context.backend->library(), step.call, arguments, parts(a), parts(b));
    return true;
  }

  void operator()(const GemmStep& step) const {
    GemmArguments arguments = scalars_of(step, numbers);
    arguments.a = at(step.a);
    arguments.b = at(step.b);
    arguments.c = at(step.c);
    if (step.call.adds_bias) arguments.bias = at(step.bias);
    if (!step.bf16_parts || !try_in_parts(step, arguments))
      context.backend->library().gemm(step.call, arguments);
  }

  void solve(const ir::Solver& call, std::span<void* const> arrays) const {
    PooledWorkspace workspace(context.memory);
    if (call.routine != ir::Routine::sort)
      return context.backend->library().solve(call, arrays, workspace);
    context.backend->sort(
        call, arrays[0], static_cast<std::int32_t*>(call.vectors ? arrays[1] : nullptr), workspace);
  }

  bool try_solve_each(const SolverStep& step) const {
    if (step.call.batch == 1 || step.call.at_once > 1 || step.call.routine == ir::Routine::sort)
      return false;
    std::vector<void*> arrays;
    std::vector<int64_t> strides;
    for (const auto& [start, stride] : step.arrays) {
      arrays.push_back(at(start));
      strides.push_back(stride);
    }
    return context.backend->library().try_solve_each(step.call, arrays, strides);
  }

  void operator()(const SolverStep& step) const {
    if (try_solve_each(step)) return;
    std::vector<void*> arrays;
    ir::Solver call = step.call;
    for (int64_t item = 0; item < step.call.batch; item += call.at_once) {
      call.batch = static_cast<int>(std::min<int64_t>(call.at_once, step.call.batch - item));
      arrays.clear();
      for (const auto& [start, stride] : step.arrays) arrays.push_back(at(start) + item * stride);
      const int piece = step.call.columns_at_once();
      for (int64_t column = 0; column < step.call.n; column += piece) {
        call.n = static_cast<int>(std::min<int64_t>(piece, step.call.n - column));
        solve(call, arrays);
        arrays[0] =
            static_cast<std::byte*>(arrays[0]) + int64_t{call.m} * call.n * size_of(call.type);
      }
    }
  }

  void operator()(const LibraryStep& step) const {
    PooledWorkspace workspace(context.memory);
    const auto input = [&](int i) { return at(step.inputs[i]); };
    std::byte* const output = at(step.output);
    std::visit(
        Overloaded{
            [&](const ir::Fft& call) { context.backend->fft(call, input(0), output, workspace); },
            [&](const ir::SparseProduct& call) {
              context.backend->multiply(call,
                                        {value_of(step.alpha, call.type, numbers), input(0),
                                         input(1), input(2), input(3), output},
                                        workspace);
            },
            [&](const ir::SparseSolve& call) {
              context.backend->solve(call, {input(0), input(1), input(2)}, input(3), output,
                                     workspace);
            },
            [&](const ir::SparseGemm& call) {
              context.backend->multiply(call,
                                        {{input(0), input(1), input(2)},
                                         {input(3), input(4), input(5)},
                                         step.inputs.size() > 6 ? input(6) : nullptr,
                                         output},
                                        workspace);
            },
            [&](const ir::Layer& call) {
              context.backend->layers()->run(call, input(0), input(1), output, workspace);
            },
            [&](const ir::Collective& call) {
              Communicator::of(call.world).run(call, summary_of(whole), context, input(0), output);
            }},
        step.call);
  }

  void operator()(const CheckStep& step) const {
    bool holds = false;
    context.backend->download(&holds, at(step.verdict), sizeof holds);
    if (!holds) throw GaveWay{};
  }

  void operator()(const CopyStep& step) const {
    context.backend->copy(at(step.to), at(step.from), step.bytes);
  }
};

} // namespace

Words words_of(const KernelStep& step, const Addresses& addresses,
               std::span<const Number> numbers) {
  Words words(step.words.begin(), step.words.end());
  for (const KernelStep::Pointer& pointer : step.pointers)
    words[pointer.word] =
        std::bit_cast<std::uintptr_t>(addresses[pointer.address.buffer] + pointer.address.byte);
  for (const auto& [word, number] : step.numbers)
    std::memcpy(&words[word], numbers[number].bits.data(), size_of(numbers[number].type));
  return words;
}

bool calls_library(const Step& step) {
  const auto* solver = std::get_if<SolverStep>(&step.work);
  return solver != nullptr ? solver->call.routine != ir::Routine::sort
                           : std::holds_alternative<GemmStep>(step.work);
}

void issue(const Step& step, Context& context, const Addresses& addresses,
           std::span<const Number> numbers) try {
  if (const auto* gemm = std::get_if<GemmStep>(&step.work);
      std::holds_alternative<CheckStep>(step.work) || (gemm != nullptr && gemm->bf16_parts))
    ++counters().waits;
  const SlowStep slow(is_slow(step, context.backend->profile()));
  std::visit(Runner{context, addresses, numbers, step}, step.work);
} catch (const OutOfMemory& error) {
  if (!step.is_opaque()) blame(step, error);
  throw;
}

void blame(const Step& step, const Error& error) {
  fail<DeviceError>("{}, in the step '{}'", error.what(), summary_of(step));
}

Span span_of(const Step& step, Streams& streams) {
  constexpr std::array kinds{"kernel", "library", "library", "library", "copy", "wait"};
  const char* kind = kinds[step.work.index()];
  if (is_profiling()) return {streams, Stream::work, kind, summary_of(step).c_str()};
  return {streams, Stream::work, kind, step.name.c_str()};
}

void count_launch(const Step& step) {
  if (std::holds_alternative<CheckStep>(step.work)) return;
  Stats& stats = counters();
  ++(std::holds_alternative<KernelStep>(step.work) ? stats.kernel_launches
     : std::holds_alternative<CopyStep>(step.work) ? stats.copies
                                                   : stats.library_calls);
}

void confirm(const Step& step, Context& context) try {
  context.finish();
} catch (const Error& error) {
  blame(step, error);
}

} // namespace afx::runtime
