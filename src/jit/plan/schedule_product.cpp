#include "jit/plan/schedule.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using Form = ir::Value::Form;

constexpr int inner_loop = 2;

struct Reads {
  AxisSet loops = 0;
  bool runs_along_inner = false;
};

std::vector<Reads> reads_of_values(const Nest& nest) {
  std::vector<Reads> all;
  for (const ir::Value& value : nest.values) {
    Reads reads;
    for (const int argument : value.arguments) {
      reads.loops |= all[argument].loops;
      reads.runs_along_inner = reads.runs_along_inner || all[argument].runs_along_inner;
    }
    if (value.reads_operand()) {
      const Nest::Access& access = nest.accesses[value.source];
      AxisSet own = 0;
      for (int loop = 0; loop <= inner_loop; ++loop)
        if (access.strides[loop] != 0) own |= 1U << loop;
      reads.loops |= own;
      if (access.role == ir::Operand::Role::input &&
          (own != 1U << inner_loop || access.grain != 0) && nest.fastest_loop(access) == inner_loop)
        reads.runs_along_inner = true;
    }
    all.push_back(reads);
  }
  return all;
}

} // namespace

std::optional<Mapping> map_product(const Nest& nest, int passes) {
  if (nest.tile.rows == 0 || passes > 1 || nest.loops.size() != 3 ||
      last_loop(nest, ir::outer_scope) != 1 || last_loop(nest, ir::inner_scope) != inner_loop ||
      stores_every_point(nest))
    return std::nullopt;
  const auto sum = std::find_if(nest.values.begin(), nest.values.end(),
                                [](const ir::Value& value) { return value.form == Form::reduce; });
  const ir::Value& term = nest.values[sum->arguments[0]];
  if (term.form != Form::apply || term.op != Op::multiply) return std::nullopt;

  const std::vector<Reads> reads = reads_of_values(nest);
  std::array sides{term.arguments[0], term.arguments[1]};
  if (contains(reads[sides[0]].loops, 1) || contains(reads[sides[1]].loops, 0))
    std::swap(sides[0], sides[1]);
  if (contains(reads[sides[0]].loops, 1) || contains(reads[sides[1]].loops, 0)) return std::nullopt;

  Mapping mapping;
  ir::Schedule& schedule = mapping.schedule;
  schedule.lanes_are_inner = true;
  // The sums of 512 threads fit in shared memory only as floats, and a small tile has no use for
  // them.
  schedule.threads =
      term.type == DType::float32 && nest.tile.rows * nest.tile.columns >= 1024 ? 512 : 256;
  schedule.product = nest.tile;
  for (const int side : {0, 1})
    schedule.factors[side] = {sides[side], reads[sides[side]].runs_along_inner};
  mapping.outer_units = nest.points_in(ir::outer_scope);
  mapping.inner_units = nest.points_in(ir::inner_scope);
  schedule.wide_indices = needs_wide_indices(nest, mapping);
  mapping.launch = {.grid_x = ceil_div(nest.loops[0].extent, nest.tile.rows) *
                              ceil_div(nest.loops[1].extent, nest.tile.columns),
                    .block_x = schedule.threads};
  return mapping;
}

} // namespace afx::jit
