#include "jit/codegen/source.hpp"

#include "jit/codegen/body.hpp"
#include "jit/codegen/contraction.hpp"
#include "jit/codegen/functions.hpp"
#include "jit/codegen/names.hpp"
#include "jit/codegen/state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace afx::jit {

/// The text of prelude/matrices, embedded by the build. Few kernels need it.
extern const char* const prelude_text;

namespace {

using fmt::format;

/// The passes, a bit each, that can run on made-up inputs and do no harm.
unsigned harmless_passes(const Names& names) {
  for (const ir::Value& value : names.kernel().values)
    if (value.form == ir::Value::Form::gather || value.form == ir::Value::Form::call ||
        value.op == Op::checked_index ||
        (value.form == ir::Value::Form::reduce && value.source != ir::inner_scope))
      return 0;
  unsigned passes = (1U << names.analysis().passes) - 1;
  for (int s = 0; s < count_of(names.kernel().stores); ++s)
    if (!names.kernel().stores[s].fold) passes &= ~(1U << names.analysis().store_pass[s]);
  return passes;
}

void write_constants(Writer& out, const Names& names) {
  const ir::Kernel& kernel = names.kernel();
  const ir::Schedule& s = kernel.schedule;
  out.line(
      format("static constexpr int outer_rank = {}, inner_rank = {}, reductions = {}, passes = {};",
             kernel.rank_of(ir::outer_scope), kernel.rank_of(ir::inner_scope),
             names.analysis().main_reductions.size(), names.analysis().passes));
  out.line(format("static constexpr int lanes = {}, unroll = {}, live_unroll = {}, rows = {};",
                  s.lanes, s.unroll, s.live_unroll, s.rows));
  out.line(format("static constexpr int threads = {}, resident_blocks = {};", s.threads,
                  s.resident_blocks));
  out.line(format("static constexpr int tile_across = {}, tile_rows = {}, tile_strips = {};",
                  s.tile_across, s.tile_rows, s.tile_strips));
  out.line(
      format("static constexpr bool lanes_are_inner = {}, tiles_downwards = {}, stages_tiles = {};",
             s.lanes_are_inner, s.tiles_downwards, s.stages_tiles));
  out.line(format("static constexpr int tile_overhang = {}, harmless_passes = {:#b};",
                  s.tile_overhang, harmless_passes(names)));
  out.line(format("static constexpr bool holds_row = {}, peels_batches = {}, has_frame = {};",
                  s.holds_row, s.peels_batches, kernel.frame_slabs > 0));
  out.lines({format("static constexpr bool masks_lanes = {}, scans_in_warps = {};", s.masks_lanes,
                    s.scans_in_warps),
             format("static constexpr int lane_slack = {}, pair_side = {};", s.lane_slack,
                    s.tiles_pairs ? ir::PairTile::side : 0)});
  if (s.tiles_pairs)
    out.line(format("static constexpr int pair_rows = {}, pair_columns = {};", ir::PairTile::rows,
                    ir::PairTile::columns));
  out.line(format("using Index = {};", s.wide_indices ? "i64" : "i32"));
  out.line("using At = Point<Index, outer_rank + inner_rank>;");
}

void write_window(Writer& out, const ir::FilterTile& tile) {
  const auto write = [&](const char* name, int results, ir::FilterTile::Slide slide) {
    out.line(format("struct {} {{ static constexpr int results = {}, taps = {}, axis = {}; }};",
                    name, results, slide.taps, slide.axis));
  };
  write("Down", tile.rows, tile.down);
  write("Across", tile.columns, tile.across);
  out.line(format("static constexpr bool is_padded = {};", tile.is_padded));
}

/// They take the place of the pass of a batch of products or a filter.
void write_factors(Writer& out, const Names& names, bool on_cpu) {
  const ir::Schedule& schedule = names.kernel().schedule;
  out.lines({"", format("using Element = {};",
                        Names::type(names.kernel().values[schedule.factors[0].value].type))});
  const std::array widths{schedule.batch.rows, schedule.batch.columns};
  if (const ir::BatchTile& batch = schedule.batch; batch.products > 0) {
    out.line(
        format("static constexpr int products = {}, depth = {};", batch.products, batch.depth));
    if (on_cpu) out.line(format("static constexpr bool is_flat = {};", batch.is_flat));
  }
  for (const int side : {0, 1}) {
    const ir::TiledFactor& factor = schedule.factors[side];
    out.line(format("struct {} {{", side == 0 ? "Left" : "Right"));
    if (schedule.filter.rows == 0)
      out.lines({format("static constexpr int axis = {}, width = {};", side, widths[side]),
                 format("static constexpr bool runs_along_inner = {};", factor.runs_along_inner)});
    out.lines(
        {"template <int W>",
         "static AFX_INLINE void load(const Args& a, const At& at, Pack<Element, W>& result) {"});
    if (on_cpu) out.line("constexpr int n = W;");
    write_value(out, names, factor.value);
    out.lines({"}", "};"});
  }
  if (schedule.filter.rows > 0) write_window(out, schedule.filter);
}

/// It takes the place of the pass.
void write_stencil(Writer& out, const Names& names) {
  const ir::Kernel& kernel = names.kernel();
  const auto [down, across] = kernel.reach();
  out.lines({"",
             format("using Element = {};", Names::type(kernel.values[kernel.stores[0].value].type)),
             format("static constexpr int steps = {}, reach_down = {}, reach_across = {};",
                    kernel.schedule.stencil.steps, down, across),
             format("static constexpr bool is_aligned = {};", kernel.schedule.stencil.is_aligned)});
  for (const int side : {-1, 1}) {
    std::vector<int> reaches(2 * down + 1);
    for (const ir::Operand& operand : kernel.operands)
      if (operand.shift) {
        int& reach = reaches[down + operand.shift->front()];
        reach = std::max(reach, side * operand.shift->back());
      }
    out.line(
        format("static AFX_INLINE int reach_{}(int row) {{ return Pack<int, {}>{{{}}}[row]; }}",
               side < 0 ? "left" : "right", reaches.size(), fmt::join(reaches, ", ")));
  }
  out.lines({"template <int W, class Window>",
             "static AFX_INLINE void compute(const Args& a, const At& at, const Window& window,",
             "                               Pack<Element, W>& result) {"});
  write_value(out, names, kernel.stores[0].value);
  out.line("}");
}

const char* loops_for(const ir::Schedule& schedule) {
  if (schedule.stencil.steps > 0) return "StencilSchedule";
  if (schedule.filter.rows > 0) return "FilterSchedule";
  if (schedule.contraction)
    return schedule.contraction->shares_depth ? "SmallProductSchedule" : "ContractionSchedule";
  if (schedule.batch.products > 0) return "BatchSchedule";
  if (schedule.combines_scatter) return "ScatterSchedule";
  if (schedule.chains_scan) return "ChainedScanSchedule";
  if (schedule.shares_columns) return "ColumnScanSchedule";
  return schedule.keeps_partial_totals ? "PartialReductionSchedule" : "Schedule";
}

void write_scatter_target(Writer& out, const Names& names) {
  const ir::Store& store = names.kernel().stores.front();
  out.lines(
      {"",
       format("using Combiner = {};", store.scatter == ir::Scatter::add ? "Adding" : "Greatest"),
       format("template <class A> static AFX_INLINE auto& target(A& a) {{ return a.{}; }}",
              names.operand(store.operand))});
}

const char* lanes_in_use(const Names& names) {
  return names.kernel().schedule.masks_lanes ? "const LaneMask n{at.mask};"
                                             : "const int n = lane_count<W>(at);";
}

void open_pass(Writer& out, const Names& names, std::string_view tag) {
  out.lines(
      {"", "template <int W, int R, class States>",
       format("static AFX_INLINE void run({}, const Args& a, const At& at, const Inputs<W>& in,",
              tag),
       "                           const Held<R>& held, States& totals) {", lanes_in_use(names)});
}

void write_passes(Writer& out, const Names& names, bool on_cpu) {
  const ir::Schedule& schedule = names.kernel().schedule;
  if (schedule.stencil.steps > 0) return write_stencil(out, names);
  if (schedule.multiplies()) write_factors(out, names, on_cpu);
  if (schedule.combines_scatter) write_scatter_target(out, names);
  if (schedule.rehearses()) {
    open_pass(out, names, "Rehearsal");
    write_rehearsal(out, names);
    out.line("}");
  }
  const int passes = names.analysis().passes;
  for (int pass = 0; pass < passes && !schedule.multiplies(); ++pass) {
    open_pass(out, names, format("Pass<{}>", pass));
    write_pass(out, names, pass, on_cpu);
    out.line("}");
  }
  out.lines({"", "template <int W>",
             "static AFX_INLINE void finish(const Args& a, const At& at, const Held<W>& held,",
             "                              const Totals<W>& totals) {", lanes_in_use(names)});
  write_pass(out, names, passes, on_cpu);
  out.lines({"}", "", "static AFX_INLINE i64 inner_end(const Args& a, const At& at) {"});
  write_inner_end(out, names);
  out.line("}");
}

void write_kernel(Writer& out, const ir::Kernel& kernel, const Target& target) {
  const Names names(kernel);
  out.line(format("struct {}_kernel {{", kernel.name()));
  if (kernel.schedule.contraction) {
    write_contraction(out, kernel, !target.is_gpu);
  } else {
    write_constants(out, names);
    write_state(out, names);
    write_passes(out, names, !target.is_gpu);
  }
  out.line("};");
}

} // namespace

std::string generate_source(const ir::Kernel& kernel, const Target& target) {
  Writer out;
  if (std::ranges::count(kernel.values, ir::Value::Form::routine, &ir::Value::form) > 0)
    out.line(prelude_text);
  if (kernel.schedule.contraction) out.line(contraction_prelude(!target.is_gpu));
  if (calls_derivative(kernel)) out.line(derivative_prelude());
  write_functions(out, kernel, "afx::prelude::user");
  out.line("namespace afx::prelude {");
  write_kernel(out, kernel, target);
  out.lines(
      {"", format("AFX_KERNEL({}_kernel, {})", kernel.name(), loops_for(kernel.schedule)), "}"});
  return std::move(out).take();
}

std::string generate_source(const ir::Sequence& sequence, const Target& target) {
  std::vector<std::string> definitions;
  std::vector<const ir::Kernel*> kernels; // For each definition.
  struct Run {
    std::size_t definition;
    int first_part;
    int count;
  };
  std::vector<Run> runs;
  int resident_blocks = INT_MAX;
  for (int i = 0; const ir::Sequence::Part& part : sequence.parts) {
    Writer writer;
    write_kernel(writer, part.kernel, target);
    const std::string text = std::move(writer).take();
    std::size_t definition = 0;
    while (definition < definitions.size() &&
           (definitions[definition] != text ||
            !have_same_functions(*kernels[definition], part.kernel)))
      ++definition;
    if (definition == definitions.size()) {
      definitions.push_back(text);
      kernels.push_back(&part.kernel);
    }
    if (!runs.empty() && runs.back().definition == definition && !part.waits &&
        part.kernel.rank_of(ir::inner_scope) == 0)
      ++runs.back().count;
    else runs.push_back({definition, i, 1});
    resident_blocks = std::min(resident_blocks, part.kernel.schedule.resident_blocks);
    ++i;
  }

  const std::vector<int> starts = sequence.starts();
  std::vector<std::string> calls;
  for (const auto [definition, first, count] : runs) {
    if (sequence.parts[first].waits) calls.emplace_back("parts.wait();");
    calls.push_back(format("parts.template run<part{}::{}_kernel, {}, {}>();", definition,
                           sequence.parts[first].kernel.name(), starts[first], count));
  }

  std::string source;
  if (std::ranges::any_of(kernels, [](const ir::Kernel* own) { return calls_derivative(*own); }))
    source = derivative_prelude();
  for (std::size_t i = 0; i < definitions.size(); ++i) {
    // Only inside `user` do the names in a user's function have their meaning.
    Writer functions;
    const bool calls =
        write_functions(functions, *kernels[i], format("afx::prelude::user::part{}", i));
    source +=
        format("{}namespace afx::prelude::part{} {{\n{}{}}}\n\n", std::move(functions).take(), i,
               calls ? format("namespace user = prelude::user::part{};\n", i) : "", definitions[i]);
  }
  Writer out;
  out.lines({"namespace afx::prelude {", format("struct {} {{", sequence.name()),
             format("static constexpr bool repeats = {};", sequence.repeats),
             format("static constexpr int words = {}, threads = {}, resident_blocks = {};",
                    starts.back(), sequence.parts.front().kernel.schedule.threads, resident_blocks),
             "", "template <class Parts> static AFX_INLINE void run(Parts& parts) {"});
  out.lines(calls);
  out.lines({"}", "};", "", format("AFX_SEQUENCE({})", sequence.name()), "}"});
  return source + std::move(out).take();
}

} // namespace afx::jit
