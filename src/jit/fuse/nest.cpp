#include "jit/fuse/nest.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace afx::jit {

using Role = ir::Operand::Role;

SymInt Nest::points_in(int scope) const {
  SymInt points = 1;
  for (const Loop& loop : loops)
    if (loop.scope == scope) points *= loop.extent;
  return points;
}

bool Nest::is_sequential() const { return has(ir::Value::Form::scan); }

bool Nest::has(ir::Value::Form form) const {
  return std::ranges::count(values, form, &ir::Value::form) > 0;
}

bool Nest::can_overwrite(int input, int output) const {
  const auto is_store = [](const Access& access) { return access.role == Role::output; };
  SymShape extents;
  for (const Loop& loop : loops) extents.push_back(loop.extent);
  const auto layout_of = [&](const Access& access) {
    SymLayout layout{extents, extents, access.offset};
    for (int loop = 0; loop < count_of(loops); ++loop) layout.strides[loop] = access.strides[loop];
    return layout;
  };
  // Other threads may still be reading an element when the one that owns it has finished.
  const auto is_last_use = [&](const Access& written) {
    return std::ranges::none_of(accesses, [&](const Access& other) {
      return is_store(other) && reach(other) > reach(written);
    });
  };
  const auto spares_reads = [&](const Access& written) {
    return std::ranges::all_of(accesses, [&](const Access& read) {
      if (read.role != Role::input || read.term != input) return true;
      if (read.grain != 0 || written.grain != 0) return false;
      return is_last_use(written) ? layout_of(read).is_apart_or_same(layout_of(written))
                                  : !layout_of(read).may_overlap(layout_of(written));
    });
  };
  return std::ranges::all_of(accesses, [&](const Access& access) {
    return !is_store(access) || access.term != output || spares_reads(access);
  });
}

std::vector<SymInt> Nest::movement(const Access& access) const {
  std::vector<SymInt> steps = access.strides;
  if (access.grain == 0) return steps;
  std::vector<bool> feeds_offset(values.size());
  for (const ir::Store& store : stores)
    if (&accesses[store.operand] == &access) feeds_offset[store.offset] = true;
  for (int v = count_of(values) - 1; v >= 0; --v) {
    const ir::Value& value = values[v];
    const Access* read = value.reads_operand() ? &accesses[value.source] : nullptr;
    if (!feeds_offset[v] && read != &access) continue;
    for (const int argument : value.arguments) feeds_offset[argument] = true;
    for (int loop = 0; read != nullptr && loop < count_of(loops); ++loop)
      if (steps[loop] == 0 && read->strides[loop] != 0) steps[loop] = access.grain;
  }
  return steps;
}

std::vector<AxisSet> Nest::loops_of_values() const {
  std::vector<AxisSet> all;
  for (const ir::Value& value : values) {
    AxisSet own = 0;
    for (const int argument : value.arguments) own |= all[argument];
    const bool ends_scope =
        value.form == ir::Value::Form::reduce || value.form == ir::Value::Form::product;
    for (int loop = 0; loop < count_of(loops); ++loop) {
      if (value.reads_operand() && accesses[value.source].strides[loop] != 0) own |= 1U << loop;
      if (ends_scope && loops[loop].scope == value.source) own &= ~(1U << loop);
    }
    all.push_back(own);
  }
  return all;
}

int Nest::cost() const {
  int total = 1;
  for (const ir::Value& value : values) {
    if (value.form == ir::Value::Form::call) total += value.function->cost();
    if (value.form == ir::Value::Form::routine)
      total += 512 + 8 * value.routine.rows * count_of(value.arguments);
    if (value.form != ir::Value::Form::apply) continue;
    const DType type = values[value.arguments.back()].type;
    total += info(value.op).cost * (is_complex(type) ? 4 : 1) *
             (real_type(type) == DType::float64 ? 2 : 1);
  }
  return total;
}

SymInt Nest::reach(const Access& access) const {
  const std::vector<SymInt> steps = movement(access);
  SymInt points = 1;
  for (int loop = 0; loop < count_of(loops); ++loop)
    if (steps[loop] != 0) points *= loops[loop].extent;
  return points;
}

const Nest::Access* Nest::dominant() const {
  const auto weight = [&](const Access& access) {
    return std::pair(reach(access), access.role == Role::output);
  };
  const Access* best = nullptr;
  for (const Access& access : accesses)
    if (access.role != Role::index && (best == nullptr || weight(access) > weight(*best)))
      best = &access;
  return best;
}

int Nest::fastest_loop(const Access& access) const {
  const std::vector<SymInt> steps = movement(access);
  int best = -1;
  for (int loop = 0; loop < count_of(loops); ++loop) {
    if (steps[loop] == 0 || loops[loop].scope >= ir::first_serial_scope) continue;
    if (best < 0 || abs(steps[loop]) <= abs(steps[best])) best = loop;
  }
  return best;
}

} // namespace afx::jit
