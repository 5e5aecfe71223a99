#include "jit/plan/steps.hpp"

#include "jit/codegen/source.hpp"
#include "jit/plan/buffers.hpp"
#include "jit/plan/kernel_step.hpp"
#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;

std::string summary_of(const ir::Gemm& call) {
  const double operations = (is_complex(call.type) ? 8.0 : 2.0) * call.m * call.n * call.k;
  const int64_t read = (int64_t{call.m} + call.n) * call.k;
  const std::string name = call.is_matvec ? fmt::format("gemv {}", static_cast<char>(call.a.op))
                                          : fmt::format("gemm {}{}", static_cast<char>(call.a.op),
                                                        static_cast<char>(call.b.op));
  return fmt::format("{}, {}, m={} n={} k={}: reads {}, writes {}, {:.3g} operations", name,
                     text(call.type), call.m, call.n, call.k, bytes_text(read * size_of(call.type)),
                     bytes_text(int64_t{call.m} * call.n * size_of(call.type)), operations);
}

class Assembler {
public:
  Assembler(const Program& program, const std::vector<Stage>& stages, runtime::Plan& plan,
            const runtime::Target& target)
      : program_(program), plan_(plan), target_(target), buffers_(program, stages, plan) {}

  void add(const Stage& stage) {
    if (stage.group) add_kernel(stage);
    else if (program_[stage.call].gemm) add_product(stage);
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

  void add_kernel(const Stage& stage) {
    const Nest& nest = stage.group->nest();
    for (const int output : stage.outputs) {
      if (program_[output].form == Term::Form::scatter)
        start_from(program_[output].operands[0], output, stage);
      else if (const int input = input_to_overwrite(nest, output); input != none)
        buffers_.replace(input, output);
      else buffers_.place(output);
    }
    auto [step, scratch_bytes, summary] = schedule_kernel(nest, target_);
    for (auto& pointer : step.pointers) pointer.address = resolved(pointer.address);
    if (scratch_bytes > 0)
      step.pointers.push_back({ir::ArgumentLayout::scratch, {buffers_.scratch(scratch_bytes)}});
    step.source = generate_source(step.kernel, target_);
    plan_.steps.push_back({std::move(step), std::move(summary), stage.notes});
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
    if (step.accumulates && term.destination == none)
      start_from(term.operands[2], stage.call, stage);
    else buffers_.place(stage.call);
    for (runtime::Address* address : {&step.a, &step.b, &step.c}) *address = resolved(*address);

    std::vector<std::string> notes;
    if (!term.rules.empty())
      notes.push_back(fmt::format("rewrites: {}", fmt::join(term.rules, ", ")));
    plan_.steps.push_back({step, summary_of(step.call), std::move(notes)});
  }

  void add_solver(const Stage& stage) {
    const ir::Solver& call = program_[stage.call].call;
    start_from(stage.inputs[0], stage.outputs[0], stage);
    runtime::SolverStep step{call, {{buffers_.of(stage.outputs[0])}}};
    for (int i = 1; i < count_of(stage.inputs); ++i)
      step.arrays.push_back({buffers_.of(stage.inputs[i])});
    for (int i = 1; i < count_of(stage.outputs); ++i) {
      buffers_.place(stage.outputs[i]);
      step.arrays.push_back({buffers_.of(stage.outputs[i])});
    }
    plan_.steps.push_back({std::move(step), fmt::format("{}, {}, m={} n={}", name_of(call.routine),
                                                        text(call.type), call.m, call.n)});
  }

  const Program& program_;
  runtime::Plan& plan_;
  const runtime::Target& target_;
  Buffers buffers_;
};

} // namespace

runtime::Plan assemble(const Program& program, const std::vector<Stage>& stages, int given,
                       const runtime::Target& target) {
  runtime::Plan plan;
  plan.given = given;
  Assembler assembler(program, stages, plan, target);
  for (const Stage& stage : stages) assembler.add(stage);
  return plan;
}

} // namespace afx::jit
