#include "jit/plan/steps.hpp"

#include "jit/plan/buffers.hpp"
#include "jit/plan/chunks.hpp"
#include "jit/plan/kernel_step.hpp"
#include "jit/plan/summaries.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;

class Assembler {
public:
  Assembler(const Program& program, const std::vector<Stage>& stages, runtime::Plan& plan,
            const runtime::Target& target, Advisor& advisor)
      : program_(program), plan_(plan), target_(target), advisor_(advisor),
        buffers_(program, stages, plan) {}

  void add(const Stage& stage) {
    if (stage.group) add_kernel(stage);
    else if (program_[stage.call].gemm) add_product(stage);
    else if (program_[stage.call].form == Term::Form::transform) add_transform(stage);
    else if (program_[stage.call].form == Term::Form::guard) add_guard(stage);
    else add_solver(stage);
    buffers_.finish_stage();
  }

private:
  runtime::Address resolved(runtime::Address address) const {
    return {buffers_.of(address.buffer), address.byte};
  }

  /// An input that the kernel reads only at the very element where it then writes `output`.
  int input_to_overwrite(const Nest& nest, int output) const {
    const auto written =
        std::find_if(nest.accesses.begin(), nest.accesses.end(), [&](const Nest::Access& access) {
          return access.role == Role::output && access.term == output;
        });
    if (written == nest.accesses.end() ||
        nest.reach(*written) < nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope))
      return none;
    for (const Nest::Access& candidate : nest.accesses) {
      const auto agrees = [&](const Nest::Access& access) {
        return access.term != candidate.term ||
               (access.strides == written->strides && access.offset == 0 && access.grain == 0);
      };
      if (candidate.role == Role::input && buffers_.can_replace(candidate.term, output) &&
          std::all_of(nest.accesses.begin(), nest.accesses.end(), agrees))
        return candidate.term;
    }
    return none;
  }

  ScheduledKernel scheduled(const Nest& nest) {
    ScheduledKernel kernel = schedule_kernel(nest, target_);
    const bool reduces = std::any_of(nest.loops.begin(), nest.loops.end(),
                                     [](Nest::Loop loop) { return loop.scope != ir::outer_scope; });
    const LaunchShape wish =
        reduces ? LaunchShape{} : advisor_.for_kernel(nest, kernel.step.source).launch;
    if (wish == LaunchShape{}) return kernel;
    kernel = schedule_kernel(nest, target_, wish);
    kernel.summary += ", tuned";
    return kernel;
  }

  void add_kernel(const Stage& stage) {
    const Nest& nest = stage.group->nest();
    for (const int output : stage.outputs) {
      if (program_[output].form == Term::Form::scatter)
        start_from(program_[output].operands[0], output, stage);
      else if (const int input = input_to_overwrite(nest, output); input != none)
        buffers_.replace(input, output);
      else buffers_.place(output);
    }
    auto [step, scratch_bytes, summary] = scheduled(nest);
    for (auto& pointer : step.pointers) pointer.address = resolved(pointer.address);
    if (scratch_bytes > 0)
      step.pointers.push_back({ir::ArgumentLayout::scratch, {buffers_.scratch(scratch_bytes)}});
    plan_.steps.push_back({std::move(step), std::move(summary), stage.notes});
    if (plan_.is_stepwise) add_chunks(nest, plan_.steps.back());
  }

  void add_chunks(const Nest& nest, runtime::Step& step) const {
    step.chunks = cut_into_chunks(nest, std::get<runtime::KernelStep>(step.work), target_);
    if (!step.chunks) return;
    for (auto& array : step.chunks->arrays) array.start = resolved(array.start);
    step.notes.push_back(
        fmt::format("streams in chunks of up to {}", bytes_text(target_.chunk_bytes)));
  }

  /// Makes `output` start as `input`: in the same buffer if possible, else in a copy.
  void start_from(int input, int output, const Stage& stage) {
    if (std::count(stage.inputs.begin(), stage.inputs.end(), input) == 1 &&
        buffers_.can_replace(input, output))
      return buffers_.replace(input, output);
    buffers_.place(output);
    const int64_t bytes = program_[output].bytes();
    plan_.steps.push_back({runtime::CopyStep{{buffers_.of(output)}, {buffers_.of(input)}, bytes},
                           fmt::format("copy {}", bytes_text(bytes)),
                           {"the next step works in place on an array that is still needed"}});
  }

  void add_product(const Stage& stage) {
    const Term& term = program_[stage.call];
    runtime::GemmStep step = *term.gemm;
    const std::size_t steps = plan_.steps.size();
    if (step.accumulates && term.destination == none) start_from(step.c.buffer, stage.call, stage);
    else buffers_.place(stage.call);
    if (plan_.steps.size() > steps) plan_.steps.back().joins_next = true;
    step.c = {stage.call};
    step.visit_addresses([&](runtime::Address& address) { address = resolved(address); });
    plan_.steps.push_back({step, summary_of(step.call), stage.notes});
  }

  void add_transform(const Stage& stage) {
    const Term& term = program_[stage.call];
    buffers_.place(stage.call);
    runtime::TransformStep step{term.transform, {}, {buffers_.of(stage.call)}, term.alpha};
    for (const int input : stage.inputs) step.inputs.push_back({buffers_.of(input)});
    plan_.steps.push_back({std::move(step), summary_of(term.transform, term.shape), stage.notes});
  }

  void add_guard(const Stage& stage) {
    plan_.steps.push_back({runtime::GuardStep{{buffers_.of(stage.inputs[0])}},
                           "wait for the check of range",
                           {"if it fails, the products are computed in the written order"}});
  }

  /// Adds a kernel that lists where the matrices of each array lie, and makes the arrays its lists.
  /// An address is an index whose first value is a pointer.
  void list_addresses(std::span<runtime::SolverStep::Array> arrays, int batch) {
    constexpr int bytes = size_of(DType::int64);
    Nest nest{{{batch, ir::outer_scope}}, {}, {}, {}, {}};
    for (int i = 0; i < count_of(arrays); ++i) {
      const int list = buffers_.scratch(int64_t{batch} * bytes);
      nest.accesses.push_back({Role::index, DType::int64, none, 0, 0, {arrays[i].stride}});
      nest.accesses.push_back({Role::output, DType::int64, list, 16, 0, {1}});
      nest.values.push_back({ir::Value::Form::operand, DType::int64, 2 * i});
      nest.stores.push_back({2 * i + 1, i});
    }
    auto [step, scratch_bytes, summary] = schedule_kernel(nest, target_);
    const ir::ArgumentLayout layout(step.kernel);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      step.pointers.push_back({layout.operands[2 * i], arrays[i].start, i == 0});
      arrays[i] = {{nest.accesses[2 * i + 1].term}, bytes};
    }
    plan_.steps.push_back(
        {std::move(step), std::move(summary), {"lists the matrices of a batch"}, true});
  }

  void add_solver(const Stage& stage) {
    runtime::SolverStep step{program_[stage.call].call};
    const auto pass = [&](int term) {
      step.arrays.push_back({{buffers_.of(term)}, program_[term].bytes() / step.call.batch});
    };
    start_from(stage.inputs[0], stage.outputs[0], stage);
    pass(stage.outputs[0]);
    for (const int input : std::span(stage.inputs).subspan(1)) pass(input);
    for (const int output : std::span(stage.outputs).subspan(1)) {
      buffers_.place(output);
      pass(output);
    }
    if (const int listed = step.call.listed_arrays(); listed > 0)
      list_addresses(std::span(step.arrays).first(listed), step.call.batch);
    plan_.steps.push_back({step, summary_of(step.call), stage.notes});
  }

  const Program& program_;
  runtime::Plan& plan_;
  const runtime::Target& target_;
  Advisor& advisor_;
  Buffers buffers_;
};

} // namespace

runtime::Plan assemble(const Program& program, const std::vector<Stage>& stages, int given,
                       const runtime::Target& target, Advisor& advisor) {
  runtime::Plan plan;
  plan.given = given;
  plan.caution = program.caution();
  plan.is_stepwise = target.chunk_bytes > 0;
  Assembler assembler(program, stages, plan, target, advisor);
  for (const Stage& stage : stages) assembler.add(stage);
  for (const runtime::Step& step : plan.steps)
    for (const auto& [buffer, is_written] : uses_of(step))
      if (is_written && buffer < given) plan.overwritten.push_back(buffer);
  return plan;
}

} // namespace afx::jit
