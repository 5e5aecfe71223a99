#include "jit/contract/masks.hpp"

#include "jit/contract/running_maximum.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using Condition = TileLowering::Condition;

/// Whether a value is the only product, under operations that keep or reverse the order of a row.
bool is_monotonic(const TiledNest& tiled, const std::vector<AxisSet>& loops, int v) {
  constexpr std::array ops{Op::cast,     Op::negative, Op::tanh,  Op::add,
                           Op::subtract, Op::multiply, Op::divide};
  const ir::Value& value = tiled.nest.values[v];
  if (v == tiled.form.products[0].value) return tiled.form.products.size() == 1;
  const auto varies = [&](int x) { return contains(loops[x], tiled.form.column_axis()); };
  if (value.form != ir::Value::Form::apply || std::ranges::count(ops, value.op) == 0 ||
      !is_inexact(value.type) || std::ranges::count_if(value.arguments, varies) != 1 ||
      (value.op == Op::divide && varies(value.arguments[1])))
    return false;
  return is_monotonic(tiled, loops, *std::ranges::find_if(value.arguments, varies));
}

/// Whether the scores of the running maximum are such a value plus this bias, but for rounding.
bool is_last_bias(const TiledNest& tiled, const std::vector<AxisSet>& loops, int bias) {
  const std::vector<ir::Value>& values = tiled.nest.values;
  const auto uncast = [&](int v) {
    while (v != bias && values[v].applies(Op::cast) && is_inexact(values[v].type))
      v = values[v].arguments[0];
    return v;
  };
  if (tiled.form.running_maximum == none) return false;
  const ir::Value& sum = values[uncast(values[tiled.form.running_maximum].arguments[0])];
  const auto is_at = [&](int side) {
    return uncast(sum.arguments[side]) == bias &&
           is_monotonic(tiled, loops, sum.arguments[1 - side]);
  };
  return sum.applies(Op::add) && (is_at(0) || is_at(1));
}

/// Whether one hidden point of a row can stand for all. Under a `where` they have the same terms.
/// Under a bias the terms must be those of a softmax, which rise with the score.
bool one_point_tells(const TiledNest& tiled, const ir::Contraction::Mask& mask) {
  const std::vector<ir::Value>& values = tiled.nest.values;
  const std::vector<AxisSet> loops = tiled.nest.loops_of_values();
  const ir::Contraction& form = tiled.form;
  if (!contains(loops[mask.value], form.column_axis()) ||
      (mask.is_bias && !is_last_bias(tiled, loops, mask.value)))
    return false;

  std::vector<bool> varies; // Along the hidden part of a row.
  for (int v = 0; v < count_of(values); ++v) {
    const ir::Value& value = values[v];
    const bool is_uniform = mask.is_bias ? is_shifted_exponential(tiled.nest, v) : v == mask.value;
    if (is_uniform || !contains(loops[v], form.column_axis())) varies.push_back(false);
    else if (value.applies(Op::where) && value.arguments[0] == mask.value)
      varies.push_back(varies[value.arguments[mask.showing ? 2 : 1]]);
    else
      varies.push_back(value.reads_operand() || value.form == ir::Value::Form::product ||
                       std::ranges::any_of(value.arguments, [&](int x) { return varies[x]; }));
    if (value.is_total() && varies[value.arguments[0]] &&
        !(mask.is_bias && v == form.running_maximum))
      return false;
  }
  // The products of a hidden tile are not there, even if they would be the same in all columns.
  return std::ranges::all_of(form.products,
                             [&](const auto& product) { return varies[product.value]; }) &&
         std::ranges::none_of(form.weighted_sums,
                              [&](const auto& sum) { return varies[sum.left.value]; });
}

/// True where a mask shows a point.
int add_showing(Program& program, const Condition& condition) {
  int flags = condition.term;
  if (condition.mask.is_bias)
    flags = program.apply(
        Op::less_equal, DType::boolean,
        {flags, program.constant(ir::Contraction::Mask::hiding_bias, program[flags].type)});
  const bool is_inverted = condition.mask.is_bias || !condition.mask.showing;
  return is_inverted ? program.apply(Op::logical_not, DType::boolean, {flags}) : flags;
}

/// A prelude::Visibility for each tile. Its shape is the kernel's loops, with the tiles for the row
/// and the column, and with 1 where the condition does not change.
int add_sights(Program& program, const Condition& condition, const TiledNest& tiled) {
  const int row = tiled.form.row_axis;
  SymShape shape;
  for (int loop = 0; loop < row + 2; ++loop)
    shape.push_back(std::ranges::count(condition.at.links(), loop, &IndexMap::Link::loop) > 0
                        ? tiled.extent(loop)
                        : 1);
  std::vector operands{program.view(add_showing(program, condition), condition.at, shape)};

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
  const int flags = program.add({gather, DType::boolean, points, std::move(operands)});
  const int shown =
      program.reduce(ir::Reducer::sum, program.cast(flags, DType::int32), gather.axes << 2, shape);
  const auto reaches = [&](int least) {
    return program.cast(program.apply(Op::greater_equal, DType::boolean,
                                      {shown, program.constant(least, DType::int32)}),
                        DType::uint8);
  };
  const int sights = program.apply(Op::add, DType::uint8, {reaches(1), reaches(count)});
  program[sights].rules.emplace_back("skip-tiles");
  return sights;
}

/// The greatest magnitude of a factor, or NaN. It looks through reshapes and exact casts.
int add_magnitude(Program& program, int factor) {
  const DType type = program[factor].type;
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
  const int sizes = program.apply(Op::abs, type, {program.cast(factor, type)});
  return axes == 0 ? sizes : program.reduce(ir::Reducer::max, sizes, axes, {});
}

/// Twice what the magnitude of a product can be, for its rounding.
int add_bound(Program& program, int product) {
  const Term term = program[product];
  int bound = program.constant(2 * Sides(program, product).depth, term.type);
  for (const int factor : term.operands)
    bound = program.apply(Op::multiply, term.type, {bound, add_magnitude(program, factor)});
  return bound;
}

} // namespace

void skip_hidden_tiles(Program& program, ContractionDraft& draft, const TiledNest& tiled) {
  const ir::Contraction& form = tiled.form;
  if (tiled.stores_points() || form.row_axis + 4 > Shape::max_ndim ||
      tiled.extent(form.column_axis()) < 4 * form.columns)
    return;
  TileLowering& lowering = draft.lowering();
  // A bias often hides nothing, so the table must cost far less than the kernel.
  const SymInt points = tiled.nest.points_in(ir::outer_scope) * tiled.extent(form.column_axis());
  const auto condition = std::ranges::find_if(lowering.conditions(), [&](const Condition& x) {
    return (!x.mask.is_bias || 2 * program[x.term].size() <= points) &&
           one_point_tells(tiled, x.mask);
  });
  if (condition == lowering.conditions().end()) return;

  ir::Contraction::Mask mask = condition->mask;
  const int sights = add_sights(program, *condition, tiled);
  mask.visibility =
      lowering.read(ir::Operand::Role::input, sights, IndexMap::identity(program[sights].shape));
  int all = none;
  for (const ContractionDraft::Member& member : draft.members()) {
    if (member.sink.kind != Sink::Kind::weighted_sum) continue;
    const int factor = program[member.sink.term].operands[1 - member.sink.side];
    const int own = program.apply(Op::isfinite, DType::boolean, {add_magnitude(program, factor)});
    all = all == none ? own : program.apply(Op::logical_and, DType::boolean, {all, own});
  }
  if (all != none) mask.are_factors_finite = lowering.read(ir::Operand::Role::input, all, {});
  if (mask.is_bias)
    mask.bound =
        lowering.read(ir::Operand::Role::input, add_bound(program, lowering.products()[0]), {});
  lowering.form.mask = mask;
}

} // namespace afx::jit
