#include "jit/codegen/source.hpp"

#include "jit/codegen/body.hpp"
#include "jit/codegen/names.hpp"

#include <fmt/format.h>

namespace afx::jit {

/// The text of prelude/matrices, embedded by the build. Few kernels need it.
extern const char* const prelude_text;

namespace {

using fmt::format;
using Role = ir::Operand::Role;

std::vector<int> inputs_read(const Names& names, Names::Timing timing) {
  std::vector<int> inputs;
  for (int i = 0; i < count_of(names.kernel().operands); ++i)
    if (names.kernel().operands[i].role == Role::input && names.timing(i) == timing)
      inputs.push_back(i);
  return inputs;
}

bool rehearses(const ir::Schedule& schedule) {
  return schedule.chains_scan || schedule.shares_columns;
}

/// The passes, a bit each, that can run on made-up inputs and do no harm.
unsigned harmless_passes(const Names& names) {
  for (const ir::Value& value : names.kernel().values)
    if (value.form == ir::Value::Form::gather || value.form == ir::Value::Form::call ||
        value.op == Op::checked_index ||
        (value.form == ir::Value::Form::reduce && value.source != ir::inner_scope))
      return 0;
  unsigned passes = (1U << names.analysis().passes) - 1;
  for (int s = 0; s < count_of(names.kernel().stores); ++s)
    if (!names.kernel().stores[s].is_partial_sum) passes &= ~(1U << names.analysis().store_pass[s]);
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
  out.line(format("using Index = {};", s.wide_indices ? "i64" : "i32"));
  out.line("using At = Point<Index, outer_rank + inner_rank>;");
}

void write_arguments(Writer& out, const Names& names) {
  const ir::Kernel& kernel = names.kernel();
  out.line("struct Args {");
  out.line(format("Space<{}> space;", kernel.axes.size()));
  for (int i = 0; i < count_of(kernel.operands); ++i) {
    const ir::Operand& operand = kernel.operands[i];
    out.line(format("{}{}{} {};", operand.role == Role::input ? "const " : "",
                    Names::type(operand.type), operand.role == Role::index ? "" : "*",
                    names.operand(i)));
    for (int axis = 0; axis < count_of(kernel.axes); ++axis)
      if (operand.strides[axis] == ir::Stride::any)
        out.line(format("alignas(8) Index {}_stride{};", names.operand(i), axis));
  }
  for (int i = 0; i < count_of(kernel.numbers); ++i)
    out.line(format("alignas(8) {} number{};", Names::type(kernel.numbers[i]), i));
  if (kernel.frame_slabs > 0)
    out.line(format("Frame<{}, {}> frame;",
                    Names::type(kernel.operands[kernel.stores[0].operand].type),
                    kernel.frame_slabs));
  if (kernel.schedule.combines_scatter) out.line("i64 places;");
  if (kernel.schedule.stencil.steps > 0)
    out.line(format("StencilGrid<{}> grid;",
                    Names::type(kernel.operands[kernel.stores[0].operand].type)));
  out.line("};");
  out.line(format("static_assert(sizeof(Args) == 8 * {});", ir::ArgumentLayout(kernel).words));
}

void write_tiles(Writer& out, const Names& names) {
  const std::vector<int> inputs = inputs_read(names, Names::Timing::staged);
  out.line("struct Tiles {");
  for (const int i : inputs)
    out.line(format("{} {}[tile_rows][tile_across * lanes + tile_overhang + 1];",
                    Names::type(names.kernel().operands[i].type), names.operand(i)));
  out.line("AFX_INLINE void load(const Args& a, const At& at, int row, int column) {");
  for (const int i : inputs)
    out.line(format("{}[row][column] = *({});", names.operand(i), names.address(i)));
  out.lines({"}", "static AFX_INLINE auto* output(const Args& a, const At& at) {",
             format("return {};", names.address(names.kernel().stores[0].operand)), "}", "};", ""});
}

void write_inputs(Writer& out, const Names& names) {
  const std::vector<int> inputs = inputs_read(names, Names::Timing::ahead);
  const std::vector<int> staged = inputs_read(names, Names::Timing::staged);
  const bool has_tiles = names.kernel().schedule.stages_tiles;
  if (has_tiles) write_tiles(out, names);
  out.line("template <int W> struct Inputs {");
  for (const std::vector<int>& list : {inputs, staged})
    for (const int i : list) out.line(format("{} {};", names.lanes_type(i), names.operand(i)));
  out.line("AFX_INLINE void load(const Args& a, const At& at) {");
  for (const int i : inputs)
    out.line(names.varies(i) ? format("{}.load({});", names.operand(i), names.lanes_arguments(i))
                             : format("{} = *({});", names.operand(i), names.address(i)));
  out.line("}");
  if (has_tiles) {
    out.line("AFX_INLINE void load(const Tiles& tiles, int row, int column) {");
    for (const int i : staged)
      out.line(format(fmt::runtime(names.kernel().schedule.lanes == 1
                                       ? "{0}[0] = tiles.{0}[row][column];"
                                       : "{0}.load(tiles.{0}[row] + column, 1);"),
                      names.operand(i)));
    out.line("}");
  }
  out.line("};");
}

void write_functions(Writer& out, const Names& names) {
  for (int v = 0; v < count_of(names.kernel().values); ++v) {
    const ir::Function* function = names.kernel().values[v].function;
    if (function == nullptr) continue;
    out.lines({"namespace user {",
               format("template <class... Operands> AFX_INLINE {} {}(Operands... operands) {{",
                      Names::type(function->result), names.function(v)),
               format("return []{}(as_standard(operands)...);", function->source), "}", "}", ""});
  }
}

void write_held(Writer& out, const Names& names) {
  const std::vector<int> inputs = inputs_read(names, Names::Timing::held);
  out.line("template <int W> struct Held {");
  for (const int i : inputs) {
    const std::string_view type = Names::type(names.kernel().operands[i].type);
    const int axis = names.held_axis(i);
    out.line(format("{} {}{};", names.varies(i) ? format("Pack<{}, W>", type) : type,
                    names.operand(i), axis < 0 ? "" : format("[{}]", names.extent(axis))));
  }
  out.line("AFX_INLINE void load(const Args& a, const At& at) {");
  for (const int i : inputs) {
    if (names.held_axis(i) < 0) {
      out.line(names.varies(i) ? format("AFX_LANES(lane_count<W>(at)) {}[l] = ({})[l * {}];",
                                        names.operand(i), names.address(i), names.lane_stride(i))
                               : format("{} = *({});", names.operand(i), names.address(i)));
      continue;
    }
    const std::string index = names.index(names.held_axis(i));
    const std::string element = format("{}[{}]", names.operand(i), index);
    out.lines({"AFX_UNROLL_NESTED", format("for (Index {0} = 0; {0} < {1}; ++{0}) {{", index,
                                           names.extent(names.held_axis(i)))});
    out.line(names.varies(i) ? format("AFX_LANES(lane_count<W>(at)) {}[l] = ({})[l * {}];", element,
                                      names.address(i), names.lane_stride(i))
                             : format("{} = *({});", element, names.address(i)));
    out.line("}");
  }
  out.lines({"}", "};"});
}

void write_partial_sums(Writer& out, const Names& names) {
  std::vector<std::string> visits;
  out.line("struct PartialSums {");
  for (const ir::Store& store : names.kernel().stores) {
    if (!store.is_partial_sum) continue;
    const std::string name = names.operand(store.operand);
    out.line(format("PartialSum<{}, lanes> {};",
                    Names::type(names.kernel().values[store.value].type), name));
    visits.push_back(format("f({}, {});", name, names.address(store.operand)));
  }
  out.line("template <class F> AFX_INLINE void visit(const Args& a, const At& at, F f) {");
  out.lines(visits);
  out.lines({"}", "};", ""});
}

void write_totals(Writer& out, const Names& names) {
  const ir::Analysis& analysis = names.analysis();
  const bool keeps_partial_sums = names.kernel().schedule.keeps_partial_sums;
  if (keeps_partial_sums) write_partial_sums(out, names);
  out.line("template <int W, template <class> class As = Itself> struct Totals {");
  if (keeps_partial_sums) out.line("PartialSums partial_sums;");
  for (const int v : analysis.main_reductions)
    out.line(format("Pack<As<{}>, W> v{};", names.reducer(v), v));
  for (int v = 0; v < count_of(analysis.kept_by); ++v)
    if (analysis.kept_by[v] >= 0)
      out.line(format("Pack<{}, lanes> v{}[{}];", Names::type(names.kernel().values[v].type), v,
                      names.kernel().schedule.kept_runs));
  for (int pass = 0; pass < analysis.passes; ++pass) {
    out.line(format(
        "template <class Other, class F> AFX_INLINE void pair(Pass<{}>, Other& other, F f) {{",
        pass));
    for (const int v : analysis.main_reductions)
      if (analysis.ready_after[v] == pass + 1 || rehearses(names.kernel().schedule))
        out.line(format("f(v{0}, other.v{0});", v));
    out.line("}");
  }
  out.line("};");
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

/// They take the place of the pass of a tiled product or a filter.
void write_factors(Writer& out, const Names& names, bool on_cpu) {
  const ir::Schedule& schedule = names.kernel().schedule;
  out.lines({"", format("using Element = {};",
                        Names::type(names.kernel().values[schedule.factors[0].value].type))});
  std::array widths{schedule.product.rows, schedule.product.columns};
  if (const ir::BatchTile& batch = schedule.batch; batch.products > 0) {
    widths = {batch.rows, batch.columns};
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
  if (schedule.product.rows > 0) return "ProductSchedule";
  if (schedule.batch.products > 0) return "BatchSchedule";
  if (schedule.combines_scatter) return "ScatterSchedule";
  if (schedule.chains_scan) return "ChainedScanSchedule";
  if (schedule.shares_columns) return "ColumnScanSchedule";
  return schedule.keeps_partial_sums ? "PartialReductionSchedule" : "Schedule";
}

void write_scatter_target(Writer& out, const Names& names) {
  const ir::Store& store = names.kernel().stores.front();
  out.lines(
      {"",
       format("using Combiner = {};", store.scatter == ir::Scatter::add ? "Adding" : "Greatest"),
       format("template <class A> static AFX_INLINE auto& target(A& a) {{ return a.{}; }}",
              names.operand(store.operand))});
}

void open_pass(Writer& out, std::string_view tag) {
  out.lines(
      {"", "template <int W, int R, class States>",
       format("static AFX_INLINE void run({}, const Args& a, const At& at, const Inputs<W>& in,",
              tag),
       "                           const Held<R>& held, States& totals) {",
       "const int n = lane_count<W>(at);"});
}

void write_passes(Writer& out, const Names& names, bool on_cpu) {
  const ir::Schedule& schedule = names.kernel().schedule;
  if (schedule.stencil.steps > 0) return write_stencil(out, names);
  if (schedule.multiplies()) write_factors(out, names, on_cpu);
  if (schedule.combines_scatter) write_scatter_target(out, names);
  if (rehearses(schedule)) {
    open_pass(out, "Rehearsal");
    write_rehearsal(out, names);
    out.line("}");
  }
  const int passes = names.analysis().passes;
  for (int pass = 0; pass < passes && !schedule.multiplies(); ++pass) {
    open_pass(out, format("Pass<{}>", pass));
    write_pass(out, names, pass, on_cpu);
    out.line("}");
  }
  out.lines({"", "template <int W>",
             "static AFX_INLINE void finish(const Args& a, const At& at, const Held<W>& held,",
             "                              const Totals<W>& totals) {",
             "const int n = lane_count<W>(at);"});
  write_pass(out, names, passes, on_cpu);
  out.lines({"}", "", "static AFX_INLINE i64 inner_end(const Args& a, const At& at) {"});
  write_inner_end(out, names);
  out.line("}");
}

void write_kernel(Writer& out, const ir::Kernel& kernel, const Target& target) {
  const Names names(kernel);
  write_functions(out, names);
  out.line(format("struct {}_kernel {{", kernel.name()));
  write_constants(out, names);
  for (const auto part : {write_arguments, write_inputs, write_held, write_totals}) {
    out.line("");
    part(out, names);
  }
  write_passes(out, names, !target.is_gpu);
  out.line("};");
}

} // namespace

std::string generate_source(const ir::Kernel& kernel, const Target& target) {
  Writer out;
  if (std::ranges::count(kernel.values, ir::Value::Form::routine, &ir::Value::form) > 0)
    out.line(prelude_text);
  out.line("namespace afx::prelude {");
  write_kernel(out, kernel, target);
  out.lines(
      {"", format("AFX_KERNEL({}_kernel, {})", kernel.name(), loops_for(kernel.schedule)), "}"});
  return std::move(out).take();
}

std::string generate_source(const ir::Sequence& sequence, const Target& target) {
  std::vector<std::string> definitions;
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
    const std::size_t definition = std::ranges::find(definitions, text) - definitions.begin();
    if (definition == definitions.size()) definitions.push_back(text);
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
  for (std::size_t i = 0; i < definitions.size(); ++i)
    source += format("namespace afx::prelude::part{} {{\n{}}}\n\n", i, definitions[i]);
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
