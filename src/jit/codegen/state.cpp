#include "jit/codegen/state.hpp"

#include "jit/codegen/body.hpp"

#include <fmt/format.h>

namespace afx::jit {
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

void write_tiles(Writer& out, const Names& names) {
  const std::vector<int> inputs = inputs_read(names, Names::Timing::staged);
  out.line("struct Tiles {");
  for (const int i : inputs)
    out.line(format("{} {}[tile_rows][tile_across * lanes + tile_overhang + 1];",
                    Names::type(names.kernel().operands[i].type), names.operand(i)));
  out.line("AFX_INLINE void load(const Args& a, const At& at, int row, int column) {");
  for (const int i : inputs)
    out.line(format("{}[row][column] = *({});", names.operand(i), names.address(i)));
  out.lines({"}", "};", ""});
}

void write_inputs(Writer& out, const Names& names) {
  std::vector<int> inputs = inputs_read(names, Names::Timing::ahead);
  std::erase_if(inputs, [&](int i) { // The first field of a record loads them all.
    const ir::Operand& operand = names.kernel().operands[i];
    return operand.run == ir::Run::field && operand.field->position > 0;
  });
  const std::vector<int> staged = inputs_read(names, Names::Timing::staged);
  const bool has_tiles = names.kernel().schedule.stages_tiles;
  if (has_tiles || names.kernel().schedule.lane_slack > 0)
    out.lines({"static AFX_INLINE auto* output(const Args& a, const At& at) {",
               format("return {};", names.address(names.kernel().stores[0].operand)), "}", ""});
  if (has_tiles) write_tiles(out, names);
  out.line("template <int W> struct Inputs {");
  for (const std::vector<int>& list : {inputs, staged})
    for (const int i : list) out.line(format("{} {};", names.lanes_type(i), names.operand(i)));
  out.line("AFX_INLINE void load(const Args& a, const At& at) {");
  for (const int i : inputs)
    out.line(names.varies(i) ? format("{}.load({});", names.operand(i), names.lanes_arguments(i))
                             : format("{} = *({});", names.operand(i), names.address(i)));
  if (names.kernel().schedule.chains_scan) {
    out.lines({"}", "static AFX_INLINE void prefetch(const Args& a, const At& at) {"});
    for (const int i : inputs)
      if (names.varies(i)) out.line(format("prefetch_line({});", names.address(i)));
  }
  out.lines({"}", "AFX_INLINE void gather(const Args& a, const At& at) {"});
  if (names.kernel().schedule.gathers_ahead) out.line("const Inputs& in = *this;");
  const std::vector<std::string> gathered = write_gathers(out, names);
  out.line("}");
  out.lines(gathered);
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

void write_partial_totals(Writer& out, const Names& names) {
  std::vector<std::string> visits;
  out.line("struct PartialTotals {");
  for (const ir::Store& store : names.kernel().stores) {
    if (!store.fold) continue;
    const std::string name = names.operand(store.operand);
    out.line(format("PartialTotal<{}, {}, lanes> {};",
                    store.fold == Op::add       ? "Adding"
                    : store.fold == Op::minimum ? "Least"
                                                : "Greatest",
                    Names::type(names.kernel().values[store.value].type), name));
    visits.push_back(format("f({}, {});", name, names.address(store.operand)));
  }
  out.line("template <class F> AFX_INLINE void visit(const Args& a, const At& at, F f) {");
  out.lines(visits);
  out.lines({"}", "};", ""});
}

void write_totals(Writer& out, const Names& names) {
  const ir::Analysis& analysis = names.analysis();
  const bool keeps_partial_totals = names.kernel().schedule.keeps_partial_totals;
  if (keeps_partial_totals) write_partial_totals(out, names);
  out.line("template <int W, template <class> class As = Itself> struct Totals {");
  if (keeps_partial_totals) out.line("PartialTotals partial_totals;");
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
      if (analysis.ready_after[v] == pass + 1 || names.kernel().schedule.rehearses())
        out.line(format("f(v{0}, other.v{0});", v));
    out.line("}");
  }
  out.line("};");
}

} // namespace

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

void write_state(Writer& out, const Names& names) {
  for (const auto part : {write_arguments, write_inputs, write_held, write_totals}) {
    out.line("");
    part(out, names);
  }
}

} // namespace afx::jit
