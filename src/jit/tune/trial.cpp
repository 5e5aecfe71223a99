#include "jit/tune/trial.hpp"

#include "jit/passes.hpp"
#include "jit/plan/kernel_step.hpp"
#include "jit/tune/race.hpp"
#include "runtime/loader.hpp"
#include "runtime/run/execute.hpp"
#include "runtime/timing.hpp"
#include "support/number.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <random>

namespace afx::jit {
namespace {

using Bytes = std::vector<std::byte>;

/// Plans that do the same with the same arrays.
class Trial {
public:
  explicit Trial(runtime::Context& context)
      : context_(context), backend_(*context.backend), hold_(context.memory.streams()) {}

  /// The next of the plans' given buffers, which they address from byte `low` to byte `high`.
  void add_array(DType type, int64_t low, int64_t high, bool is_output) {
    const int64_t before = ceil_div(-low, 256) * 256;
    runtime::Storage& storage = storages_.emplace_back(context_.memory, before + high);
    hold_.add(storage);
    context_.memory.fetch(storage);
    context_.memory.streams().await(runtime::Stream::work, storage.device.uses);
    places_.push_back({&storage, before});
    if (is_output) outputs_.push_back(&storage.device);
    else fill(storage.device, random_elements(type));
  }

  void add_plan(const Choice& choice, runtime::Plan plan) {
    plans_.push_back({choice, std::move(plan)});
  }

  Verdict run(std::vector<Number> numbers,
              const std::function<bool(const Bytes&, const Bytes&)>& agree) {
    numbers_ = std::move(numbers);
    runtime::Plan all; // Its kernels compile in parallel.
    for (const Candidate& candidate : plans_)
      all.steps.insert(all.steps.end(), candidate.plan.steps.begin(), candidate.plan.steps.end());
    load_kernels(all, backend_);

    std::vector<Runner> runners;
    Bytes expected;
    for (Candidate& plan : plans_) {
      if (runners.empty()) expected = result_of(plan);
      const auto seconds = [&](double batch_seconds) {
        return runtime::seconds_per_call([&] { start(plan); }, [&] { backend_.synchronize(); },
                                         batch_seconds);
      };
      runners.push_back({plan.choice, [&] { return agree(result_of(plan), expected); }, seconds});
    }
    return race(runners);
  }

private:
  struct Candidate {
    Choice choice;
    runtime::Plan plan;
    runtime::Graphs graphs = {};
  };

  /// Their number is a prime, so that no two rows of a matrix are likely to be equal.
  Bytes random_elements(DType type) {
    Bytes bytes(int64_t{65521} * size_of(type));
    std::uniform_real_distribution<double> draw(is_inexact(type) ? -1 : 0,
                                                is_inexact(type) ? 1 : 100);
    for (std::size_t at = 0; at < bytes.size(); at += size_of(type))
      std::memcpy(&bytes[at], cast_number(draw(engine_), type).bits.data(), size_of(type));
    return bytes;
  }

  void fill(const runtime::Block& block, const Bytes& pattern) {
    int64_t filled = std::min<int64_t>(std::ssize(pattern), block.bytes());
    backend_.upload(block.data(), pattern.data(), filled);
    for (; filled < block.bytes(); filled *= 2)
      backend_.copy(block.data() + filled, block.data(), std::min(filled, block.bytes() - filled));
  }

  void start(Candidate& candidate) {
    places_.resize(candidate.plan.given + candidate.plan.buffer_bytes.size());
    for (const auto& result : candidate.plan.results)
      places_[result.buffer] = places_[result.entry];
    execute_whole(candidate.plan, candidate.graphs, context_, places_, numbers_);
  }

  /// What it fails to write is NaN.
  Bytes result_of(Candidate& plan) {
    for (const runtime::Block* output : outputs_) fill(*output, Bytes(4096, std::byte{0xFF}));
    start(plan);
    Bytes result;
    for (const runtime::Block* output : outputs_) {
      result.resize(result.size() + output->bytes());
      backend_.download(&*(result.end() - output->bytes()), output->data(), output->bytes());
    }
    return result;
  }

  runtime::Context& context_;
  runtime::Backend& backend_;
  std::mt19937 engine_; ///< The data need only look random.
  std::deque<runtime::Storage> storages_;
  runtime::Hold hold_;
  runtime::Places places_;
  std::vector<const runtime::Block*> outputs_;
  std::vector<Number> numbers_;
  std::deque<Candidate> plans_;
};

/// Plans A B. The factors are its first two buffers, and its result is the third.
runtime::Plan plan_product(const ProductShape& shape, const Target& target, const Choice& choice) {
  const std::array<Shape, 3> shapes{SymShape(shape.rows, shape.inner).hint(),
                                    SymShape(shape.inner, shape.columns).hint(),
                                    SymShape(shape.rows, shape.columns).hint()};
  std::array<Shape, 2> strides;
  Trace trace;
  for (const int i : {0, 1}) {
    strides[i] = shape.is_transposed[i] ? Shape(1, shapes[i][0]) : Shape(shapes[i][1], 1);
    trace.add({.type = shape.type,
               .shape = &shapes[i],
               .strides = &strides[i],
               .memory = {.address = i}});
  }
  const prim::Primitive product = prim::Product();
  trace.add({.type = shape.type,
             .shape = &shapes[2],
             .primitive = &product,
             .marks = {.reassociate = true},
             .standing = {.is_requested = true}},
            std::array{0, 1});
  Advisor advisor(choice);
  return make_plan(trace, target, advisor).plan;
}

/// Large products are always the library's. A CPU's generated product has no tiles to choose.
std::vector<ir::ProductTile> tiles_for(const ProductShape& shape, const Target& target) {
  if (shape.rows * shape.columns * shape.inner > int64_t{1} << (target.is_gpu ? 31 : 18)) return {};
  if (!target.is_gpu) return {{16, 16}};
  return {{16, 16}, {16, 32}, {32, 16}, {32, 32}, {64, 32}, {64, 64}};
}

/// Sums of so many terms below 1 may differ by their rounding.
template <class T> bool are_near(const Bytes& a, const Bytes& b, int64_t terms) {
  const double tolerance = 4 * static_cast<double>(terms) * std::numeric_limits<T>::epsilon();
  for (std::size_t at = 0; at < a.size(); at += sizeof(T)) {
    std::array<T, 2> pair{};
    std::memcpy(&pair.front(), &a[at], sizeof(T));
    std::memcpy(&pair.back(), &b[at], sizeof(T));
    if (!(std::abs(pair[0] - pair[1]) <= tolerance)) return false;
  }
  return true;
}

std::vector<LaunchShape> launch_shapes(const Target& target) {
  if (!target.is_gpu) return {{}, {0, 4}, {0, 64}, {0, 1024}};
  return {{}, {128, 1}, {128, 4}, {256, 1}, {256, 2}, {256, 4}, {512, 1}, {512, 2}};
}

/// Gives each array of the nest a buffer of the trial, and returns the terms that those stand for.
std::vector<int> add_arrays(Trial& trial, const Nest& nest) {
  std::vector<int> terms;
  for (const Nest::Access& first : nest.accesses) {
    if (first.role == ir::Operand::Role::index ||
        std::count(terms.begin(), terms.end(), first.term) > 0)
      continue;
    int64_t low = 0;
    int64_t high = 0;
    for (const Nest::Access& access : nest.accesses) {
      if (access.term != first.term) continue;
      std::array ends{access.offset, access.offset + 1};
      for (int loop = 0; loop < count_of(nest.loops); ++loop)
        ends[access.strides[loop] < 0 ? 0 : 1] +=
            access.strides[loop] * (nest.loops[loop].extent - 1);
      low = std::min(low, ends[0].hint());
      high = std::max(high, ends[1].hint());
    }
    const int bytes = size_of(first.type);
    trial.add_array(first.type, low * bytes, high * bytes, first.role == ir::Operand::Role::output);
    terms.push_back(first.term);
  }
  return terms;
}

} // namespace

Verdict race_product(runtime::Context& context, const ProductShape& shape) {
  const Target target{context.backend->profile()};
  const int bytes = size_of(shape.type);
  Trial trial(context);
  trial.add_array(shape.type, 0, (shape.rows * shape.inner).hint() * bytes, false);
  trial.add_array(shape.type, 0, (shape.inner * shape.columns).hint() * bytes, false);
  trial.add_array(shape.type, 0, (shape.rows * shape.columns).hint() * bytes, true);

  const auto plan_with = [&](const Choice& choice) { return plan_product(shape, target, choice); };

  std::vector<Choice> choices(1);
  const ir::Gemm call = std::get<runtime::GemmStep>(plan_with({}).steps.at(0).work).call;
  context.ready_library();
  for (const ir::Algorithm& algorithm : context.backend->library().algorithms(call))
    choices.push_back({.algorithm = algorithm});
  for (const ir::ProductTile tile : tiles_for(shape, target)) choices.push_back({.tile = tile});
  for (const Choice& choice : choices) trial.add_plan(choice, plan_with(choice));

  return trial.run({}, [&](const Bytes& a, const Bytes& b) {
    return (shape.type == DType::float32 ? are_near<float> : are_near<double>)(a, b,
                                                                               shape.inner.hint());
  });
}

Verdict race_kernel(runtime::Context& context, const Nest& nest) {
  const Target target{context.backend->profile()};
  Trial trial(context);
  const std::vector<int> terms = add_arrays(trial, nest);
  std::vector<Number> numbers;
  for (const LaunchShape shape : launch_shapes(target)) {
    runtime::KernelStep step = schedule_kernel(nest, target, shape).step;
    for (auto& pointer : step.pointers)
      pointer.address.buffer = static_cast<int>(
          std::find(terms.begin(), terms.end(), pointer.address.buffer) - terms.begin());
    numbers.clear();
    for (auto& [word, number] : step.numbers) {
      number = count_of(numbers);
      numbers.push_back(cast_number(1.5, step.code->kernel.numbers[number]));
    }
    runtime::Plan plan;
    plan.given = count_of(terms);
    plan.steps.push_back({std::move(step), "a candidate"});
    trial.add_plan({.launch = shape}, std::move(plan));
  }
  return trial.run(std::move(numbers), std::equal_to());
}

} // namespace afx::jit
