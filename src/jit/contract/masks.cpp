#include "jit/contract/masks.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using Condition = TileLowering::Condition;

bool hides_uniformly(const TiledNest& tiled, const ir::Contraction::Mask& mask) {
  const std::vector<ir::Value>& values = tiled.nest.values;
  const std::vector<AxisSet> loops = tiled.nest.loops_of_values();
  const int column = tiled.form.column_axis();
  if (!contains(loops[mask.value], column)) return false;

  std::vector<bool> varies; // Along a row, where the mask hides it.
  for (int v = 0; v < count_of(values); ++v) {
    const ir::Value& value = values[v];
    if (v == mask.value || !contains(loops[v], column)) varies.push_back(false);
    else if (value.applies(Op::where) && value.arguments[0] == mask.value)
      varies.push_back(varies[value.arguments[mask.showing ? 2 : 1]]);
    else
      varies.push_back(value.reads_operand() || value.form == ir::Value::Form::product ||
                       std::ranges::any_of(value.arguments, [&](int x) { return varies[x]; }));
    if (value.is_total() && varies[value.arguments[0]]) return false;
  }
  // The products of a hidden tile are not there, even if they would be the same in all columns.
  return std::ranges::all_of(tiled.form.products,
                             [&](const auto& product) { return varies[product.value]; }) &&
         std::ranges::none_of(tiled.form.weighted_sums,
                              [&](const auto& sum) { return varies[sum.left.value]; });
}

/// A prelude::Sight for each tile. Its shape is the kernel's loops, with the tiles for the row and
/// the column, and with 1 where the condition does not change.
int add_sights(Program& program, const Condition& condition, const TiledNest& tiled) {
  const int row = tiled.form.row_axis;
  SymShape shape;
  for (int loop = 0; loop < row + 2; ++loop)
    shape.push_back(std::ranges::count(condition.at.links(), loop, &IndexMap::Link::loop) > 0
                        ? tiled.extent(loop)
                        : 1);
  std::vector operands{program.view(condition.term, condition.at, shape)};

  // Each tile's points are gathered along two more axes. Those past an edge repeat it.
  prim::Gather gather{{}, 0};
  SymShape points = shape;
  points.push_back(1);
  points.push_back(1);
  int count = 1;
  for (int loop = 0; loop < row + 2; ++loop) {
    if (shape[loop] == 1) continue;
    if (loop < row) {
      gather.map.add(loop, loop, 1);
      continue;
    }
    const int side = loop == row ? tiled.form.rows : tiled.form.columns;
    SymShape own(1, 1, 1, 1);
    own[loop - row] = points[loop] = ceil_div(shape[loop], side);
    own[loop - row + 2] = points[loop + 2] = side;
    operands.push_back(
        program.apply(Op::minimum, DType::int64,
                      {program.iota(own), program.constant(shape[loop] - 1, DType::int64)}));
    gather.axes |= 1U << loop;
    shape[loop] = points[loop];
    count *= side;
  }
  int shown = program.add({gather, DType::boolean, points, std::move(operands)});
  if (!condition.mask.showing) shown = program.apply(Op::logical_not, DType::boolean, {shown});
  shown =
      program.reduce(ir::Reducer::sum, program.cast(shown, DType::int32), gather.axes << 2, shape);
  const auto reaches = [&](int least) {
    return program.cast(program.apply(Op::greater_equal, DType::boolean,
                                      {shown, program.constant(least, DType::int32)}),
                        DType::uint8);
  };
  const int sights = program.apply(Op::add, DType::uint8, {reaches(1), reaches(count)});
  program[sights].rules.emplace_back("skip-tiles");
  return sights;
}

/// One bool. It looks through whatever shows all of an array and keeps its infinities.
int add_finiteness(Program& program, int factor) {
  const auto is_transparent = [&](const Term& term) {
    if (!term.is<prim::View>() && !term.applies(Op::cast)) return false;
    const Term& source = program[term.operands[0]];
    return source.size() <= term.size() && (source.type == term.type || is_half(source.type));
  };
  while (is_transparent(program[factor])) factor = program[factor].operands[0];
  const SymShape shape = program[factor].shape;
  AxisSet axes = 0;
  for (int axis = 0; axis < shape.ndim(); ++axis)
    if (shape[axis] > 1) axes |= 1U << axis;
  const int flags = program.apply(Op::isfinite, DType::boolean, {factor});
  return axes == 0 ? flags : program.reduce(ir::Reducer::min, flags, axes, {});
}

} // namespace

void skip_hidden_tiles(Program& program, ContractionDraft& draft, const TiledNest& tiled) {
  const ir::Contraction& form = tiled.form;
  if (tiled.stores_points() || form.row_axis + 4 > Shape::max_ndim ||
      tiled.extent(form.column_axis()) < 4 * form.columns)
    return;
  TileLowering& lowering = draft.lowering();
  const auto condition = std::ranges::find_if(
      lowering.conditions(), [&](const Condition& x) { return hides_uniformly(tiled, x.mask); });
  if (condition == lowering.conditions().end()) return;

  ir::Contraction::Mask mask = condition->mask;
  const int sights = add_sights(program, *condition, tiled);
  mask.sight =
      lowering.read(ir::Operand::Role::input, sights, IndexMap::identity(program[sights].shape));
  int all = none;
  for (const ContractionDraft::Member& member : draft.members()) {
    if (member.sink.kind != Sink::Kind::weighted_sum) continue;
    const int factor = program[member.sink.term].operands[1 - member.sink.side];
    const int own = add_finiteness(program, factor);
    all = all == none ? own : program.apply(Op::logical_and, DType::boolean, {all, own});
  }
  if (all != none) mask.are_factors_finite = lowering.read(ir::Operand::Role::input, all, {});
  lowering.form.mask = mask;
}

} // namespace afx::jit
