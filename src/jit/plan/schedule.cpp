#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace afx::jit {
namespace {

bool spans(const Nest& nest, const Nest::Access& access, int scope) {
  const std::vector<SymInt> steps = nest.movement(access);
  for (int loop = 0; loop < count_of(nest.loops); ++loop)
    if (nest.loops[loop].scope == scope && steps[loop] == 0) return false;
  return true;
}

void sort_loops(Nest& nest) {
  const auto key = [&](int loop) {
    const Nest::Access* leader = nest.dominant();
    const int scope = nest.loops[loop].scope;
    const bool is_led =
        scope < ir::first_serial_scope && leader != nullptr && spans(nest, *leader, scope);
    return std::pair(scope, is_led ? -abs(nest.movement(*leader)[loop]) : SymInt());
  };
  for (int loop = 1; loop < count_of(nest.loops); ++loop) {
    int place = loop;
    while (place > 0 && key(place - 1) > key(loop)) --place;
    move_loop(nest, loop, place);
  }
}

} // namespace

void simplify_loops(Nest& nest) {
  if (nest.loops.empty()) { // A single element runs as the kernel for contiguous arrays.
    nest.loops.push_back({1, ir::outer_scope});
    for (Nest::Access& access : nest.accesses) access.strides.push_back(access.grain == 0 ? 1 : 0);
  }
  sort_loops(nest);
  for (int loop = count_of(nest.loops) - 1; loop > 0; --loop) {
    const auto continues = [&](const Nest::Access& access) {
      return access.strides[loop - 1] == access.strides[loop] * nest.loops[loop].extent;
    };
    if (nest.loops[loop - 1].scope != nest.loops[loop].scope ||
        !std::all_of(nest.accesses.begin(), nest.accesses.end(), continues))
      continue;
    nest.loops[loop].extent *= nest.loops[loop - 1].extent;
    erase_loop(nest, loop - 1);
  }
}

int last_loop(const Nest& nest, int scope) {
  int loop = count_of(nest.loops) - 1;
  while (loop >= 0 && nest.loops[loop].scope != scope) --loop;
  return loop;
}

void erase_loop(Nest& nest, int loop) {
  nest.loops.erase(nest.loops.begin() + loop);
  for (Nest::Access& access : nest.accesses) access.strides.erase(access.strides.begin() + loop);
}

void move_loop(Nest& nest, int from, int to) {
  const auto move = [&](auto& items) {
    const auto item = items[from];
    items.erase(items.begin() + from);
    items.insert(items.begin() + to, item);
  };
  move(nest.loops);
  for (Nest::Access& access : nest.accesses) move(access.strides);
}

bool runs_along_inner(const Nest& nest, bool otherwise) {
  const Nest::Access* leader = nest.dominant();
  if (leader == nullptr ||
      nest.reach(*leader) < nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope))
    return otherwise;
  const int fastest = nest.fastest_loop(*leader);
  return fastest >= 0 ? nest.loops[fastest].scope == ir::inner_scope : otherwise;
}

bool stores_every_point(const Nest& nest) {
  return std::any_of(nest.accesses.begin(), nest.accesses.end(), [&](const Nest::Access& access) {
    return access.role == ir::Operand::Role::output && spans(nest, access, ir::inner_scope);
  });
}

bool scatters_much(const Nest& nest) {
  return nest.stores.front().scatter != ir::Scatter::assign &&
         nest.points_in(ir::outer_scope) >= 32 * kibibyte;
}

std::vector<ir::RaggedSum> ragged_sums(const Nest& nest) {
  const int inner = last_loop(nest, ir::inner_scope);
  if (inner < 1 || inner != last_loop(nest, ir::outer_scope) + 1 ||
      inner + 1 != count_of(nest.loops) || stores_every_point(nest))
    return {};
  std::vector<bool> is_uniform; // Along the inner loop and the lanes.
  std::vector<ir::RaggedSum> sums;
  for (const ir::Value& value : nest.values) {
    const auto is_still = [&](int loop) { return nest.accesses[value.source].strides[loop] == 0; };
    is_uniform.push_back(
        !value.folds() && (!value.reads_operand() || (is_still(inner) && is_still(inner - 1))) &&
        std::ranges::all_of(value.arguments, [&](int v) { return is_uniform[v]; }));
    if (!value.folds()) continue;
    const ir::Value& term = nest.values[value.arguments[0]];
    if (!value.is_total() || !info(value.reducer).adds || term.op != Op::where) return {};
    const ir::Value& test = nest.values[term.arguments[0]];
    if (test.op != Op::less || !is_uniform[test.arguments[1]] || !is_uniform[term.arguments[2]])
      return {};
    const ir::Value& position = nest.values[test.arguments[0]];
    std::vector<SymInt> counting(nest.loops.size());
    counting[inner] = 1;
    if (position.form != ir::Value::Form::operand ||
        nest.accesses[position.source].role != ir::Operand::Role::index ||
        nest.accesses[position.source].strides != counting)
      return {};
    sums.push_back({position.source, test.arguments[1], term.arguments[2]});
  }
  return sums;
}

bool gather_transposed_loop(Nest& nest, int scope) {
  const int lanes = last_loop(nest, scope);
  for (const Nest::Access& access : nest.accesses) {
    const int fastest = nest.fastest_loop(access);
    if (access.role == ir::Operand::Role::index || access.grain != 0 ||
        access.strides[lanes] == 0 || fastest == lanes || nest.loops[fastest].scope != scope)
      continue;
    move_loop(nest, fastest, lanes - 1);
    return true;
  }
  return false;
}

void form_blocks(Nest& nest, bool on_gpu) {
  const SymInt height = ir::rows_per_partial_total(nest.loops[0].extent, on_gpu);
  const SymInt blocks = ceil_div(std::exchange(nest.loops[0].extent, height), height);
  const SymInt length = nest.points_in(ir::inner_scope);
  nest.loops.insert(nest.loops.begin(), {blocks, ir::outer_scope});
  for (Nest::Access& access : nest.accesses)
    access.strides.insert(access.strides.begin(), access.strides[0] * height);
  for (const ir::Store& store : nest.stores)
    if (store.fold) nest.accesses[store.operand].strides[0] = length;
}

SymInt units_in(const Nest& nest, int scope, int width, int rows) {
  const int last = last_loop(nest, scope);
  SymInt units = 1;
  for (int loop = 0; loop <= last; ++loop) {
    const SymInt extent = nest.loops[loop].scope == scope ? nest.loops[loop].extent : 1;
    units *= loop == last       ? ceil_div(extent, width)
             : loop == last - 1 ? ceil_div(extent, rows) * rows
                                : extent;
  }
  return units;
}

} // namespace afx::jit
