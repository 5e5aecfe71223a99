#include "runtime/describe.hpp"

#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace afx::runtime {
namespace {

std::string batch_text(int64_t batch) { return batch == 1 ? "" : fmt::format(", {} times", batch); }

std::string contraction_text(const ir::Contraction& form) {
  const ir::Contraction::Product& first = form.products[0];
  const int parts = std::max(first.left.parts, first.right.parts);
  return fmt::format("contraction in tiles of {} by {}{}{}", form.rows, form.columns,
                     parts > 0 ? " on tensor cores" : "",
                     parts > 1 ? fmt::format(" from {} parts", parts) : "");
}

std::string schedule_text(const ir::Kernel& kernel, const ir::Launch& launch) {
  const ir::Analysis analysis(kernel);
  const ir::Schedule& schedule = kernel.schedule;
  std::string words = kernel.rank_of(ir::outer_scope) == 1 ? "flat" : "strided";
  if (ir::has_partial_reductions(kernel.stores)) words = "blocks of rows";
  else if (schedule.contraction) return contraction_text(*schedule.contraction);
  else if (schedule.batch.products > 0)
    words = fmt::format("{} products to a block", schedule.batch.products);
  else if (schedule.stencil.steps > 0)
    words = fmt::format("up to {} steps of a stencil", schedule.stencil.steps);
  else if (schedule.filter.rows > 0)
    words =
        fmt::format("filter in tiles of {} by {}", schedule.filter.rows, schedule.filter.columns);
  else if (kernel.rank_of(ir::inner_scope) > 0)
    words =
        fmt::format("{} {}",
                    kernel.rank_of(ir::outer_scope) == 0 ? "full"
                    : schedule.lanes_are_inner           ? "row"
                                                         : "column",
                    kernel.values[analysis.main_reductions[0]].is_running() ? "scan" : "reduction");
  if (schedule.tile_rows > 1 || schedule.tiles_pairs) words += " in tiles";
  if (schedule.chains_scan) words += " by a chain of blocks";
  if (schedule.combines_scatter) words += " with private counters";
  if (!kernel.ragged_sums.empty()) words += " to ragged ends";
  if (analysis.passes > 1) words += fmt::format(" in {} passes", analysis.passes);
  if (launch.splits > 1 && kernel.rank_of(ir::inner_scope) > 0)
    words += fmt::format(" split {} ways", launch.splits);
  if (kernel.axes.back().scope >= ir::first_serial_scope) words += " with nested loops";
  return words;
}

double operations_in(const KernelPart& part) {
  const ir::Kernel& kernel = *part.kernel;
  const ir::Analysis analysis(kernel);
  double operations = 0;
  for (int v = 0; v < count_of(kernel.values); ++v) {
    const ir::Value& value = kernel.values[v];
    if (value.is_leaf()) continue;
    const bool is_product = value.form == ir::Value::Form::product;
    const AxisSet scopes =
        analysis.value_scopes[v] | (value.folds() || is_product ? 1U << value.source : 0);
    double points = is_product ? 2 : 1;
    for (int axis = 0; axis < count_of(kernel.axes); ++axis)
      if (contains(scopes, kernel.axes[axis].scope))
        points *= static_cast<double>(part.words[ir::ArgumentLayout::first_extent + axis]);
    operations += points;
  }
  return operations;
}

struct Namer {
  std::string operator()(const KernelStep& step) const { return "kernel " + step.code->name(); }
  std::string operator()(const GemmStep& step) const {
    const ir::Gemm& call = step.call;
    std::string flags{static_cast<char>(call.a.op)};
    if (call.routine == ir::Blas::gemm) flags += static_cast<char>(call.b.op);
    return fmt::format("{} {}, {}{}", name_of(call.routine), flags, text(call.factor_type()),
                       call.arithmetic == ir::Arithmetic::tf32 ? " in TF32" : "");
  }
  std::string operator()(const SolverStep& step) const {
    return fmt::format("{}{}, {}", name_of(step.call.routine),
                       step.call.vectors ? "" : " without vectors", text(step.call.type));
  }
  std::string operator()(const LibraryStep& step) const { return std::visit(*this, step.call); }
  std::string operator()(const ir::Fft& fft) const {
    return fmt::format("{}{}fft, {}", fft.is_inverse ? "i" : "", fft.is_real ? "r" : "",
                       text(fft.precision));
  }
  std::string operator()(const ir::SparseProduct& call) const {
    return fmt::format("{} {}, {}", call.width == 1 ? "spmv" : "spmm", static_cast<char>(call.op),
                       text(call.type));
  }
  std::string operator()(const ir::SparseSolve& call) const {
    return fmt::format("{}, {}", call.width == 1 ? "spsv" : "spsm", text(call.type));
  }
  std::string operator()(const ir::SparseGemm& call) const {
    constexpr std::array parts{"offsets", "columns", "values"};
    return fmt::format("spgemm for {}, {}", parts[static_cast<std::size_t>(call.gives)],
                       text(call.type));
  }
  std::string operator()(const ir::Layer& call) const {
    constexpr std::array slots{" backward to the input", " backward to the weights", ""};
    return fmt::format("convolution layer{}, {}", slots[call.result], text(call.type));
  }
  std::string operator()(const ir::Collective& call) const {
    return fmt::format("{} of {}", name_of(call.kind), text(call.type));
  }
  std::string operator()(const CopyStep& /*step*/) const { return "copy"; }
  std::string operator()(const CheckStep& /*step*/) const { return "wait for the check of range"; }
};

/// What follows the name in a summary.
struct Sizer {
  const Step& whole;

  std::string operator()(const KernelStep& step) const {
    double operations = 0;
    for (const KernelPart& part : parts_of(step)) operations += operations_in(part);
    return fmt::format(", {}: reads {}, writes {}, {:.3g} operations{}",
                       schedule_text(step.code->kernel, step.launch),
                       bytes_text(traffic_of(step, false)), bytes_text(traffic_of(step, true)),
                       operations, step.is_tuned ? ", tuned" : "");
  }
  std::string operator()(const GemmStep& step) const {
    const ir::Gemm& call = step.call;
    const int share = call.writes_triangle() ? 2 : 1;
    const double operations =
        (is_complex(call.type) ? 8.0 : 2.0) * call.batch * call.m * call.n * call.k / share;
    const auto bytes = [&](int64_t elements) {
      return bytes_text(elements * call.batch * size_of(call.factor_type()) / share);
    };
    return fmt::format(", m={} n={} k={}{}: reads {}, writes {}, {:.3g} operations", call.m, call.n,
                       call.k, batch_text(call.batch), bytes((int64_t{call.m} + call.n) * call.k),
                       bytes(int64_t{call.m} * call.n), operations);
  }
  std::string operator()(const SolverStep& step) const {
    return fmt::format(", m={} n={}{}{}", step.call.m, step.call.n, batch_text(step.call.batch),
                       step.call.at_once > 1 ? ", batched" : "");
  }
  std::string operator()(const LibraryStep& step) const { return std::visit(*this, step.call); }
  std::string operator()(const ir::Fft& fft) const {
    return fmt::format(", lengths {}{}", text(fft.signal()), batch_text(fft.batch));
  }
  std::string operator()(const ir::SparseProduct& call) const {
    return fmt::format(", m={} n={} k={}: {} entries", call.height(), call.width, call.inner(),
                       call.entries);
  }
  std::string operator()(const ir::SparseSolve& call) const {
    return fmt::format(", m={} n={}: {} entries", call.rows, call.width, call.entries);
  }
  std::string operator()(const ir::SparseGemm& call) const {
    return fmt::format(", m={} n={} k={}", call.rows, call.columns, call.inner);
  }
  std::string operator()(const ir::Layer& call) const {
    const auto shape = [&](ir::Layer::Slot slot) {
      return text(Shape(std::span(call.geometry.shapes[slot]).first(call.geometry.rank + 2)));
    };
    return fmt::format(", {} by {}", shape(ir::Layer::input), shape(ir::Layer::filter));
  }
  /// It is the same on every rank, if they agree.
  std::string operator()(const ir::Collective& /*call*/) const {
    return " " + text(whole.stored.front().shape);
  }
  std::string operator()(const CopyStep& step) const { return " " + bytes_text(step.bytes); }
  std::string operator()(const CheckStep& /*step*/) const { return ""; }
};

} // namespace

std::string name_of(const Step& step) { return std::visit(Namer(), step.work); }

std::string summary_of(const Step& step) {
  return name_of(step) + std::visit(Sizer{step}, step.work);
}

std::string describe(const Plan& plan, Device device) {
  const auto count = [&]<class... Kinds>(const char* noun, const Kinds&... /*kinds*/) {
    const auto n = std::ranges::count_if(plan.steps, [](const Step& step) {
      return (std::holds_alternative<Kinds>(step.work) || ...);
    });
    return fmt::format("{} {}{}", n, noun, n == 1 ? "" : "s");
  };
  int64_t bytes = 0;
  for (const int64_t buffer : plan.buffer_bytes) bytes += buffer;
  std::string out = fmt::format(
      "plan on {}: {}, {}, {} allocated\n", text(device), count("kernel", KernelStep{}),
      count("library call", GemmStep{}, SolverStep{}, LibraryStep{}), bytes_text(bytes));
  if (plan.is_stepwise) out += "its arrays are not all on the device, so it runs step by step\n";
  if (plan.blocked_write != prim::none)
    out += "a small write to a large array will run first, by itself, and so need no copy\n";
  for (int i = 0; i < count_of(plan.steps); ++i) {
    const Step& step = plan.steps[i];
    out += fmt::format("{:3}. {}\n", i + 1, summary_of(step));
    for (const std::string& note : step.notes) out += fmt::format("       {}\n", note);
    for (const auto& [type, shape, reason] : step.stored)
      if (!reason.empty())
        out += fmt::format("       stores {} {}: {}\n", text(type), text(shape), reason);
  }
  return out;
}

std::string describe_loop(const Plan& plan, Device device, int iterations, Pace pace) {
  std::string how = "step by step";
  if (pace == Pace::in_blocks)
    how = fmt::format("blocked in time, {} to a pass", plan.stencil->steps);
  if (pace == Pace::one_launch) {
    const auto& parts = plan.loop->code->sequence->parts;
    const auto waits = 1 + std::ranges::count_if(parts, &ir::Sequence::Part::waits);
    how = fmt::format("in one kernel, each in {} phase{}", waits, waits == 1 ? "" : "s");
  }
  return fmt::format("loop of {} iterations, {}; its body is this {}", iterations, how,
                     describe(plan, device));
}

} // namespace afx::runtime
