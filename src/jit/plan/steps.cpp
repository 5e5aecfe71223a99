#include "jit/plan/steps.hpp"

#include "jit/materialize/results.hpp"
#include "jit/plan/buffers.hpp"
#include "jit/plan/chunks.hpp"
#include "jit/plan/contraction_step.hpp"
#include "jit/plan/kernel_step.hpp"
#include "jit/plan/shared_launch.hpp"
#include "jit/plan/solver_batches.hpp"
#include "jit/plan/time_blocks.hpp"
#include "jit/writes.hpp"
#include "runtime/describe.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;
using Reuse = Buffers::Reuse;
using runtime::Address;

ir::Gemm with_sizes(const ir::BasicGemm<SymInt>& call, SizeValues value_of) {
  const auto narrow = [&](SymInt size) { return static_cast<int>(value_of(size)); };
  const auto operand = [&](const ir::BasicMatrixOperand<SymInt>& x) {
    return ir::MatrixOperand{x.op, narrow(x.leading), value_of(x.stride)};
  };
  return {call.type,       narrow(call.m),  narrow(call.n),  narrow(call.k),
          operand(call.a), operand(call.b), operand(call.c), narrow(call.batch),
          call.routine,    call.arithmetic, call.adds_bias,  call.algorithm};
}

class Assembler {
public:
  Assembler(PlanTemplate& result, const Program& program, const std::vector<Stage>& stages,
            const Target& target, Advisor& advisor)
      : result_(result), plan_(result.plan), program_(program), target_(target), advisor_(advisor),
        buffers_(program, stages, plan_.given, target.is_stepwise()), steps_until_(program.size()),
        is_whole_body_(target.repeats == Repeats::in_place && stages.size() == 1) {}

  void add(const Stage& stage) {
    if (stage.group) add_kernel(stage);
    else
      std::visit([&](const auto& primitive) { add_call(primitive, stage); },
                 program_[stage.call].primitive);
    plan_.steps.back().notes.insert(plan_.steps.back().notes.begin(), stage.notes.begin(),
                                    stage.notes.end());
    for (const int output : stage.outputs) {
      // Of a chain of patches, only the last is worth a line.
      if (!program_[output].is_patch() || !is_patched_further(output))
        note_stored(program_[output]);
      steps_until_[output] = count_of(plan_.steps);
    }
    if (!stage.group && program_[stage.call].is(prim::Kind::check))
      steps_until_checked_ = count_of(plan_.steps);
    buffers_.finish_stage();
  }

  void finish(const Trace& trace) {
    finish_launches();
    plan_.buffer_bytes.resize(buffers_.bytes().size());
    result_.add_binder([bytes = buffers_.bytes()](runtime::Plan& plan, SizeValues value_of) {
      std::ranges::transform(bytes, plan.buffer_bytes.begin(), value_of);
    });
    list_results(trace);
    for (runtime::Step& step : plan_.steps) {
      step.name = name_of(step);
      for (const auto& [buffer, is_written] : uses_of(step))
        if (is_written && buffer < plan_.given) plan_.overwritten.push_back(buffer);
    }
  }

private:
  bool is_patched_further(int term) const {
    return std::ranges::any_of(program_[term].users, [&](int user) {
      return program_[user].continues_chain() && program_[user].base() == term;
    });
  }

  Address address_of(int term) const { return {buffers_.of(term)}; }

  /// `bind(work, values)` gives the step its sizes.
  template <class Work, class Bind> runtime::Step& add_step(Work work, Bind bind) {
    const std::size_t position = plan_.steps.size();
    plan_.steps.push_back({std::move(work)});
    result_.add_binder(
        [position, bind = std::move(bind)](runtime::Plan& plan, SizeValues value_of) {
          bind(std::get<Work>(plan.steps[position].work), value_of);
        });
    return plan_.steps.back();
  }

  /// Later kernels may yet join its launch.
  runtime::Step& add_step(ScheduledKernel kernel) {
    plan_.steps.push_back({kernel.step});
    launches_.emplace(plan_.steps.size() - 1, std::move(kernel));
    return plan_.steps.back();
  }

  bool try_share_launch(const ScheduledKernel& kernel, const Stage& stage) {
    const auto last = launches_.find(plan_.steps.size() - 1);
    const auto patch =
        std::ranges::find_if(stage.outputs, [&](int id) { return program_[id].is_patch(); });
    if (patch == stage.outputs.end() || last == launches_.end() || target_.is_stepwise())
      return false;
    const int base = program_[*patch].base();
    return program_[*patch].continues_chain() && steps_until_[base] == count_of(plan_.steps) &&
           last->second.try_add(kernel, buffers_.of(*patch));
  }

  void finish_launches() {
    for (auto& [position, launch] : launches_) {
      ScheduledKernel kernel = std::move(launch).joined(target_);
      plan_.steps[position].work = std::move(kernel.step);
      const auto sizes = std::make_shared<const KernelSizes>(std::move(kernel.sizes));
      for (const auto bind : {&KernelSizes::bind_words, &KernelSizes::bind_pointers})
        result_.add_binder(
            [position = position, sizes, bind](runtime::Plan& plan, SizeValues value_of) {
              std::invoke(bind, *sizes, std::get<runtime::KernelStep>(plan.steps[position].work),
                          value_of);
            });
    }
  }

  void note_stored(const Term& term) {
    std::vector<runtime::Step::Stored>& stored = plan_.steps.back().stored;
    stored.push_back({term.type, {}, term.materialized_because});
    result_.add_binder([step = plan_.steps.size() - 1, position = stored.size() - 1,
                        shape = term.shape](runtime::Plan& plan, SizeValues value_of) {
      plan.steps[step].stored[position].shape = shape.with(value_of);
    });
  }

  void list_results(const Trace& trace) {
    const std::vector<SymInt> demands = demands_of(program_, trace);
    std::vector<SymInt> unstored;
    for (int entry = 0; entry < trace.size(); ++entry) {
      const int term = program_.entries[entry];
      if (term == blocked_write_) plan_.blocked_write = entry;
      if (trace[entry].primitive == nullptr || !buffers_.is_kept(term)) continue;
      // One that has turned out to be an input stays pending, since a result is a whole buffer.
      if (buffers_.of(term) != none && !program_[term].is<prim::Input>()) {
        plan_.results.push_back(
            {entry, buffers_.of(term), std::max(steps_until_[term], steps_until_checked_)});
      } else {
        plan_.unstored.push_back({entry, 0});
        unstored.push_back(demands[entry]);
      }
    }
    result_.add_binder([unstored](runtime::Plan& plan, SizeValues value_of) {
      for (std::size_t i = 0; i < unstored.size(); ++i)
        plan.unstored[i].elements = value_of(unstored[i]);
    });
  }

  /// Makes `output` start as `input`: in the same buffer if possible, else in a copy. `is_harmless`
  /// says that the step itself reads nothing of `input` that it has overwritten.
  void start_from(int input, int output, bool is_harmless) {
    constexpr int64_t cheap_copy_bytes = 64 * kibibyte;
    if (program_[input].is<prim::Uninitialized>()) return buffers_.place(output);
    const Reuse reuse = is_harmless ? buffers_.reuse_of(input, output) : Reuse::no;
    if (reuse == Reuse::yes) return buffers_.replace(input, output);
    if (reuse == Reuse::too_early && blocked_write_ == none && program_[output].base() == input &&
        program_[output].bytes() > cheap_copy_bytes)
      blocked_write_ = output;
    buffers_.place(output);
    add_copy(input, output)
        .notes.emplace_back("the next step works in place on an array that is still needed");
  }

  /// In the body of a loop it is a kernel, so that it can be a part of the loop's.
  runtime::Step& add_copy(int from, int to) {
    const Term& term = program_[to];
    if (target_.repeats == Repeats::no || target_.is_stepwise())
      return add_step(runtime::CopyStep{address_of(to), address_of(from), 0},
                      [bytes = term.bytes()](runtime::CopyStep& step, SizeValues value_of) {
                        step.bytes = value_of(bytes);
                      });
    const Nest nest{{{term.size(), ir::outer_scope}},
                    {{Role::input, term.type, buffers_.of(from), size_of(term.type), 0, {1}},
                     {Role::output, term.type, buffers_.of(to), size_of(term.type), 0, {1}}},
                    {},
                    {{ir::Value::Form::operand, term.type, 0}},
                    {{1, 0}}};
    return add_step(schedule_kernel(nest, target_));
  }

  /// An input that the kernel reads only at the very element where it then writes `output`.
  int input_to_overwrite(const Nest& nest, int output) const {
    if (program_[output].size() < nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope))
      return none;
    for (const Nest::Access& read : nest.accesses)
      if (read.role == Role::input && read.term != nest.frame.base &&
          buffers_.reuse_of(read.term, output) == Reuse::yes &&
          nest.can_overwrite(read.term, output))
        return read.term;
    return none;
  }

  ScheduledKernel scheduled(const Nest& nest) {
    ScheduledKernel kernel = schedule_kernel(nest, target_);
    const bool reduces = std::ranges::any_of(
        nest.loops, [](Nest::Loop loop) { return loop.scope != ir::outer_scope; });
    const LaunchShape wish =
        reduces ? LaunchShape{} : advisor_.for_kernel(nest, kernel.step.code->source).launch;
    if (wish == LaunchShape{}) return kernel;
    kernel = schedule_kernel(nest, target_, wish);
    kernel.step.is_tuned = true;
    return kernel;
  }

  bool is_in_place(int term) const {
    return program_[term].base() != none && buffers_.of(term) == buffers_.of(program_[term].base());
  }

  void place_write(int write, Nest& nest) {
    const int base = program_[write].base();
    const bool is_harmless = base != nest.frame.base && nest.can_overwrite(base, write);
    const bool can_have_frame = nest.accesses[nest.stores.front().operand].term == write &&
                                std::ranges::none_of(nest.values, &ir::Value::folds);
    if (can_have_frame && !(is_harmless && buffers_.reuse_of(base, write) == Reuse::yes))
      if (auto slabs = frame_of(program_, write, target_)) {
        nest.frame = {base, std::move(*slabs)};
        return buffers_.place(write);
      }
    start_from(base, write, is_harmless);
  }

  void add_scratch(ScheduledKernel& kernel) {
    const int buffer = buffers_.scratch(kernel.scratch_bytes);
    kernel.step.pointers.push_back({ir::ArgumentLayout::scratch, {buffer}});
    if (!kernel.step.code->kernel.schedule.chains_scan) return;
    const Nest zeros{{{kernel.scratch_bytes / size_of(DType::int64), ir::outer_scope}},
                     {{Role::index, DType::int64, none, 0, 0, {0}},
                      {Role::output, DType::int64, buffer, 16, 0, {1}}},
                     {},
                     {{ir::Value::Form::operand, DType::int64, 0}},
                     {{1, 0}}};
    runtime::Step& step = add_step(schedule_kernel(zeros, target_));
    step.notes.emplace_back("clears the messages between the blocks of a scan");
    step.joins_next = true;
  }

  ScheduledKernel with_buffers(ScheduledKernel kernel) {
    for (auto& pointer : kernel.step.pointers) pointer.address = address_of(pointer.address.buffer);
    if (kernel.scratch_bytes > 0) add_scratch(kernel);
    return kernel;
  }

  void add_kernel(const Stage& stage) {
    Nest nest = stage.group->nest();
    for (const int output : stage.outputs)
      if (program_[output].base() != none) place_write(output, nest);
    for (const int output : stage.outputs) {
      if (buffers_.of(output) != none) continue;
      if (const int input = input_to_overwrite(nest, output); input != none)
        buffers_.replace(input, output);
      else buffers_.place(output);
    }
    ScheduledKernel kernel = with_buffers(scheduled(nest));
    if (try_share_launch(kernel, stage)) return;
    runtime::Step& step = add_step(std::move(kernel));
    if (std::ranges::any_of(stage.outputs, [&](int output) { return is_in_place(output); }))
      step.notes.emplace_back("writes in place");
    if (!nest.frame.slabs.empty())
      step.notes.emplace_back("writes a new array, and copies into it what lies around the region");
    if (target_.is_stepwise()) add_chunks(nest, step);
    if (is_whole_body_ && !nest.frame.slabs.empty())
      block_in_time(result_, std::move(nest), program_, buffers_, target_);
  }

  void add_chunks(const Nest& nest, runtime::Step& step) const {
    step.chunks = cut_into_chunks(nest, std::get<runtime::KernelStep>(step.work), target_);
    if (!step.chunks) return;
    for (auto& array : step.chunks->arrays) array.start.buffer = buffers_.of(array.start.buffer);
    step.notes.push_back(
        fmt::format("streams in chunks of up to {}", bytes_text(target_.chunk_bytes)));
  }

  void add_call(const prim::Gemm& gemm, const Stage& stage) {
    const auto operand = [&](int position) { return address_of(stage.inputs[position]); };
    const std::size_t steps = plan_.steps.size();
    if (const int start = gemm.matrices.back().operand; start != none)
      start_from(stage.inputs[start], stage.call,
                 gemm.is_update || std::ranges::count(stage.inputs, stage.inputs[start]) == 1);
    else buffers_.place(stage.call);
    // Tiles can take their first values from the original, unless they are only a part of it.
    if (plan_.steps.size() > steps && !gemm.is_update) plan_.steps.back().joins_next = true;

    runtime::GemmStep work{{},
                           operand(gemm.matrices[0].operand),
                           operand(gemm.matrices[1].operand),
                           address_of(stage.call),
                           gemm.scalars,
                           gemm.accumulates};
    if (gemm.bias != none) work.bias = operand(gemm.bias);
    if (gemm.bf16_parts)
      work.bf16_parts = {gemm.bf16_parts->front().map(operand),
                         gemm.bf16_parts->back().map(operand)};
    add_step(std::move(work), [call = gemm.call, matrices = gemm.matrices](runtime::GemmStep& step,
                                                                           SizeValues value_of) {
      step.call = with_sizes(call, value_of);
      step.a.byte = value_of(matrices[0].offset) * size_of(call.factor_type());
      step.b.byte = value_of(matrices[1].offset) * size_of(call.factor_type());
      step.c.byte = value_of(matrices[2].offset) * size_of(call.result_type());
    });
  }

  void add_call(const prim::Contraction& /*contraction*/, const Stage& stage) {
    for (const int output : stage.outputs) buffers_.place(output);
    add_step(with_buffers(schedule_contraction(program_, stage.call, target_)));
  }

  /// Adds a kernel that lists where the matrices of each array lie, and makes the arrays its lists.
  /// An address is an index whose first value is a pointer.
  void list_addresses(std::span<runtime::SolverStep::Array> arrays, std::span<SymInt> strides,
                      SymInt batch) {
    constexpr int bytes = size_of(DType::int64);
    Nest nest{{{batch, ir::outer_scope}}, {}, {}, {}, {}};
    for (int i = 0; i < count_of(arrays); ++i) {
      nest.accesses.push_back(
          {Role::index, DType::int64, none, 0, 0, {std::exchange(strides[i], bytes)}});
      nest.accesses.push_back(
          {Role::output, DType::int64, buffers_.scratch(batch * bytes), 16, 0, {1}});
      nest.values.push_back({ir::Value::Form::operand, DType::int64, 2 * i});
      nest.stores.push_back({2 * i + 1, i});
    }
    ScheduledKernel kernel = schedule_kernel(nest, target_);
    const ir::ArgumentLayout layout(kernel.step.code->kernel);
    for (std::size_t i = 0; i < arrays.size(); ++i)
      kernel.step.pointers.push_back(
          {layout.operands[2 * i], std::exchange(arrays[i].start, {nest.accesses[2 * i + 1].term}),
           i == 0});
    runtime::Step& step = add_step(std::move(kernel));
    step.notes.emplace_back("lists the matrices of a batch");
    step.joins_next = true;
  }

  void add_call(const prim::Solve& solve, const Stage& stage) {
    const Term& first = program_[stage.inputs[0]];
    const prim::SolveExtents extents(solve, first.shape);
    const SymInt batch = extents.batch.elements();
    runtime::SolverStep work{{solve.routine, first.type, solve.op, solve.vectors}};
    work.call.key_bits = solve.key_bits;
    std::vector<SymInt> strides;
    const auto pass = [&](int term) {
      work.arrays.push_back({address_of(term), 0});
      strides.push_back(program_[term].bytes() / batch);
    };
    start_from(stage.inputs[0], stage.outputs[0],
               std::ranges::count(stage.inputs, stage.inputs[0]) == 1);
    pass(stage.outputs[0]);
    for (const int input : std::span(stage.inputs).subspan(1)) pass(input);
    for (const int output : std::span(stage.outputs).subspan(1)) {
      buffers_.place(output);
      pass(output);
    }
    const SymInt at_once = matrices_at_once(solve.routine, extents, target_);
    if (const int listed = info(solve.routine).listed_arrays; listed > 0 && at_once > 1)
      list_addresses(std::span(work.arrays).first(listed), strides, batch);

    const std::array sizes{extents.m, extents.n, columns_of(program_[stage.inputs.back()].shape),
                           batch, at_once};
    add_step(std::move(work), [sizes, strides](runtime::SolverStep& step, SizeValues value_of) {
      ir::Solver& call = step.call;
      for (auto size = sizes.begin();
           int* field : {&call.m, &call.n, &call.k, &call.batch, &call.at_once})
        *field = static_cast<int>(value_of(*size++));
      for (std::size_t i = 0; i < strides.size(); ++i) step.arrays[i].stride = value_of(strides[i]);
    });
  }

  /// The sizes of such a call are attributes of its primitive, and so are part of the key.
  template <detail::OneOf<prim::Fft, prim::SparseProduct, prim::SparseSolve, prim::SparseGemm,
                          prim::Layer, prim::Collective>
                Primitive>
  void add_call(const Primitive& primitive, const Stage& stage) {
    buffers_.place(stage.call);
    runtime::LibraryStep work{primitive.call, {}, address_of(stage.call)};
    if constexpr (requires { primitive.alpha; }) work.alpha = primitive.alpha;
    for (const int input : stage.inputs) work.inputs.push_back(address_of(input));
    plan_.steps.push_back({std::move(work)});
  }

  void add_call(const prim::RangeCheck& /*check*/, const Stage& stage) {
    plan_.steps.push_back({runtime::CheckStep{address_of(stage.inputs[0])}});
    plan_.steps.back().notes.emplace_back(
        "if it fails, the products are computed in the written order");
  }

  template <class Other> void add_call(const Other& /*primitive*/, const Stage& /*stage*/) {
    throw std::logic_error(fmt::format("afx has no step for a {}", Other::traits.name));
  }

  PlanTemplate& result_;
  runtime::Plan& plan_;
  const Program& program_;
  const Target& target_;
  Advisor& advisor_;
  Buffers buffers_;
  std::map<std::size_t, SharedLaunch> launches_; ///< By step.
  std::vector<int> steps_until_;                 ///< For each term, those that it takes to make it.
  bool is_whole_body_; ///< Of a loop whose slices stay in place, for a program of one stage.
  int steps_until_checked_ = 0;
  int blocked_write_ = none;
};

} // namespace

void assemble(PlanTemplate& result, const Program& program, const Trace& trace,
              const std::vector<Stage>& stages, const Target& target, Advisor& advisor) {
  result.plan.given = trace.size();
  result.plan.caution = program.caution();
  result.plan.is_stepwise = target.is_stepwise();
  result.coincidences = program.coincidences;
  Assembler assembler(result, program, stages, target, advisor);
  for (const Stage& stage : stages) assembler.add(stage);
  assembler.finish(trace);
}

} // namespace afx::jit
