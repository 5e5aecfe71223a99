#include "jit/fuse/nest.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace afx::jit {

using Role = ir::Operand::Role;

int64_t Nest::points_in(int scope) const {
  int64_t points = 1;
  for (const Loop& loop : loops)
    if (loop.scope == scope) points *= loop.extent;
  return points;
}

bool Nest::scans() const {
  return std::any_of(values.begin(), values.end(),
                     [](const ir::Value& value) { return value.form == ir::Value::Form::scan; });
}

std::vector<int64_t> Nest::movement(const Access& access) const {
  std::vector<int64_t> steps = access.strides;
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

int Nest::cost() const {
  int total = 1;
  for (const ir::Value& value : values) {
    if (value.form == ir::Value::Form::call) total += value.function->cost();
    if (value.form != ir::Value::Form::apply) continue;
    const DType type = values[value.arguments.back()].type;
    total += info(value.op).cost * (is_complex(type) ? 4 : 1) *
             (real_type(type) == DType::float64 ? 2 : 1);
  }
  return total;
}

int64_t Nest::reach(const Access& access) const {
  const std::vector<int64_t> steps = movement(access);
  int64_t points = 1;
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
  const std::vector<int64_t> steps = movement(access);
  int best = -1;
  for (int loop = 0; loop < count_of(loops); ++loop) {
    if (steps[loop] == 0 || loops[loop].scope >= ir::first_serial_scope) continue;
    if (best < 0 || std::abs(steps[loop]) <= std::abs(steps[best])) best = loop;
  }
  return best;
}

} // namespace afx::jit
