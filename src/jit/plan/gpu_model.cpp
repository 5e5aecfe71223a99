#include "jit/plan/gpu_model.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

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

/// Of what one lane accesses, the greatest power of two that divides it.
int aligned_bytes(const Nest::Access& access) {
  return std::gcd(size_of(access.type) * (access.field ? access.field->width : 1), 16);
}

} // namespace

int choose_lanes(const Nest& nest, int loop, int passes, const Target& target) {
  if (has_nested_loops(nest)) return 1;
  const bool may_have_tail = nest.loops.size() == 1 && passes == 1 && !nest.is_sequential();
  int widest = 1;
  for (const Nest::Access& access : nest.accesses)
    if (nest.movement(access)[loop] != 0 && (access.role != Role::output || access.grain == 0))
      widest = std::max(widest, access.role == Role::index ? 4 : aligned_bytes(access));

  const auto suits = [&](int lanes) {
    int balance = 0;
    for (const Nest::Access& access : nest.accesses) {
      if (access.role == Role::index || access.strides[loop] != 1) continue;
      if (is_packed(access, loop, lanes)) ++balance;
      else if (access.role == Role::output) return false;
      else --balance;
    }
    return balance >= 0 && lanes * nest.cost() <= 2 * unrolling_budget &&
           (may_have_tail || nest.loops[loop].extent % lanes == 0);
  };
  int lanes = target.access_bytes / widest;
  if (is_all_pairs(nest, passes)) lanes = std::min(lanes, 4); // Wide loads gain nothing there.
  if (nest.loops[loop].scope == ir::outer_scope) { // Columns keep their totals for each lane.
    for (const ir::Value& value : nest.values)
      lanes = std::min(lanes, info(value.reducer).most_lanes);
    while (lanes > 1 && lanes * std::ranges::count_if(nest.values, &ir::Value::is_total) > 16)
      lanes /= 2;
  }
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

int streamed_bytes(const Nest& nest, int loop) {
  const SymInt large = nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) / 16;
  int bytes = 0;
  for (const Nest::Access& access : nest.accesses)
    if (access.role == Role::input && nest.movement(access)[loop] != 0 &&
        nest.reach(access) >= large && !repeats_earlier(nest, access))
      bytes += size_of(access.type);
  return bytes;
}

int runs_in_flight(const Nest& nest, int loop, int lanes, int wanted, int most) {
  if (has_nested_loops(nest)) return 1;
  const int runs = std::min(wanted / std::max(lanes * streamed_bytes(nest, loop), 2),
                            unrolling_budget / (lanes * nest.cost()));
  return static_cast<int>(std::bit_floor<unsigned>(std::clamp(runs, 1, most)));
}

void budget_registers(const Nest& nest, ir::Schedule& schedule, const Target& target) {
  int registers = thread_registers;
  if (has_nested_loops(nest) || nest.accesses.size() > 12 || schedule.shares_columns ||
      (schedule.peels_batches && schedule.rows > 1) ||
      schedule.lanes * nest.cost() > unrolling_budget / 2)
    registers *= 2;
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
  if (access.strides[loop] != 1 || access.alignment < lanes * size_of(access.type) ||
      access.offset % lanes != 0 || access.grain % lanes != 0)
    return false;
  for (int other = 0; other < count_of(access.strides); ++other)
    if (other != loop && access.strides[other] % lanes != 0) return false;
  return true;
}

} // namespace afx::jit
