#include "jit/plan/gpu_model.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;

/// Whether it reads an array that an earlier access reads too. Reductions do not ask: the order in
/// which they add must not depend on where their operands lie.
bool repeats_earlier(const Nest& nest, const Nest::Access& access) {
  return !access.field && last_loop(nest, ir::inner_scope) < 0 &&
         std::any_of(
             nest.accesses.data(), &access,
             [&](const Nest::Access& other) { return access.is_shift_of(other); });
}

/// What a thread needs besides those for its loads.
constexpr int working_registers = 24;

int registers_for(const Nest& nest) {
  constexpr int many_accesses = 12;
  return thread_registers *
         (has_nested_loops(nest) || nest.accesses.size() > many_accesses ? 2 : 1);
}

/// Whether each unit of a batch loads it, and not just the end of a row.
bool is_loaded_by_unit(const Nest& nest, const Nest::Access& access) {
  const int scope = last_loop(nest, ir::inner_scope) >= 0 ? ir::inner_scope : ir::outer_scope;
  const std::vector<SymInt> steps = nest.movement(access);
  for (int loop = 0; loop < count_of(nest.loops); ++loop)
    if (nest.loops[loop].scope == scope && steps[loop] != 0) return access.role == Role::input;
  return false;
}

/// What the loads of one unit take.
int loaded_registers(const Nest& nest, int loop, int lanes) {
  constexpr int word_bytes = 4;
  int64_t registers = 0;
  for (const ir::Value& value : nest.values) {
    if (!value.reads_operand() || !is_loaded_by_unit(nest, nest.accesses[value.source])) continue;
    const Nest::Access& read = nest.accesses[value.source];
    const int bytes = size_of(read.type);
    const int elements = nest.movement(read)[loop] != 0 ? lanes : 1;
    registers += read.strides[loop] == 1 ? ceil_div(lanes * bytes, word_bytes)
                                         : elements * ceil_div(bytes, word_bytes);
  }
  return static_cast<int>(registers);
}

} // namespace

int streamed_bytes(const Nest& nest, int loop) {
  const SymInt large = nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) / 16;
  int bytes = 0;
  for (const Nest::Access& access : nest.accesses)
    if (access.role == Role::input && nest.movement(access)[loop] != 0 &&
        nest.reach(access) >= large && !repeats_earlier(nest, access))
      bytes += size_of(access.type);
  return bytes;
}

int runs_in_flight(const Nest& nest, int loop, int lanes, int wanted, int most, int budget) {
  if (has_nested_loops(nest)) return 1;
  const int registers = loaded_registers(nest, loop, lanes);
  const int runs = std::min(
      {wanted / std::max(lanes * streamed_bytes(nest, loop), 2), budget / (lanes * nest.cost()),
       std::max(registers_for(nest) - working_registers, wanted / 4) / std::max(registers, 1)});
  return power_of_two_up_to(runs, most);
}

void budget_registers(const Nest& nest, ir::Schedule& schedule, const Target& target) {
  int registers = registers_for(nest);
  if (schedule.shares_columns || schedule.chains_scan ||
      (schedule.peels_batches && schedule.rows > 1) ||
      schedule.lanes * nest.cost() > unrolling_budget / 2)
    registers = 2 * thread_registers;
  for (const ir::Value& value : nest.values)
    if (value.form == ir::Value::Form::routine &&
        std::max(count_of(value.arguments), value.routine.result_elements()) * size_of(value.type) >
            2 * thread_registers)
      registers = 4 * thread_registers;
  schedule.resident_blocks = std::max(target.resident_threads(registers) / schedule.threads, 1);
}

bool needs_wide_indices(const Nest& nest, const Mapping& mapping) {
  constexpr int64_t limit =
      (int64_t{1} << 31) - (int64_t{1} << 26); // Leaves room for a last stride.
  const auto is_far = [&](const Nest::Access& access) {
    SymInt distance = 0;
    for (int loop = 0; loop < count_of(nest.loops); ++loop)
      distance += abs(access.strides[loop]) * (nest.loops[loop].extent - 1);
    return distance >= limit;
  };
  return max(mapping.outer_units, mapping.inner_units) * mapping.schedule.lanes >= limit ||
         std::any_of(nest.loops.begin(), nest.loops.end(),
                     [](const Nest::Loop& loop) { return loop.extent >= limit; }) ||
         std::any_of(nest.accesses.begin(), nest.accesses.end(), is_far);
}

bool runs_across(const Nest& nest, const Nest::Access& access, int loop) {
  return access.role == Role::input && access.grain == 0 && access.strides[loop] != 0 &&
         nest.fastest_loop(access) == loop - 1;
}

bool is_packed(const Nest::Access& access, int loop, int lanes) {
  lanes = std::min(lanes, 16 / size_of(access.type));
  if (access.strides[loop] != 1 || access.alignment < lanes * size_of(access.type) ||
      access.offset % lanes != 0 || access.grain % lanes != 0)
    return false;
  for (int other = 0; other < count_of(access.strides); ++other)
    if (other != loop && access.strides[other] % lanes != 0) return false;
  return true;
}

} // namespace afx::jit
