#include "jit/plan/unroll.hpp"

#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <map>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;

constexpr int longest_unrolled = 4;
/// A smaller nest costs its launch, and had better share its kernel with other shapes.
constexpr int64_t least_points = 64 * kibibyte;
constexpr int most_values = 256;
constexpr int most_accesses = 64;
constexpr int most_totals = 8;

void unroll(Nest& nest, int loop) {
  const Nest rolled = nest;
  nest.values.clear();
  nest.stores.clear();
  std::map<ir::Value, int> numbered;
  for (int step = 0; step < rolled.loops[loop].extent.pinned(); ++step) {
    std::vector<int> operands;
    for (int i = 0; Nest::Access access : rolled.accesses) {
      const bool is_new = step > 0 && access.strides[loop] != 0;
      operands.push_back(is_new ? count_of(nest.accesses) : i);
      access.offset += step * access.strides[loop];
      if (is_new) nest.accesses.push_back(std::move(access));
      ++i;
    }
    std::vector<int> values;
    for (ir::Value value : rolled.values) {
      if (value.reads_operand()) value.source = operands[value.source];
      for (int& argument : value.arguments) argument = values[argument];
      const auto [known, is_new] = numbered.try_emplace(value, count_of(nest.values));
      if (is_new) nest.values.push_back(std::move(value));
      values.push_back(known->second);
    }
    for (const ir::Store& store : rolled.stores)
      nest.stores.push_back({operands[store.operand], values[store.value],
                             store.offset < 0 ? store.offset : values[store.offset],
                             store.scatter});
  }
  erase_loop(nest, loop);
}

bool has_room_for(const Nest& nest, SymInt copies) {
  return copies * count_of(nest.values) <= most_values &&
         copies * count_of(nest.accesses) <= most_accesses &&
         copies * std::ranges::count_if(nest.values, &ir::Value::is_total) <= most_totals;
}

/// Whether some large array lies along the loop, or is read again in each of its steps.
bool gains(const Nest& nest, int loop) {
  const SymInt large = nest.points_in(ir::outer_scope) / (4 * nest.loops[loop].extent);
  return std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    return access.role != Role::index && nest.reach(access) >= large &&
           (nest.fastest_loop(access) == loop || nest.movement(access)[loop] == 0);
  });
}

} // namespace

void unroll_short_loops(Nest& nest, const Target& target) {
  // Chunks and rolled loops work on the loops as they are. A reduction must add alike everywhere.
  const bool reduces = last_loop(nest, ir::inner_scope) >= 0;
  if ((!reduces && (target.is_stepwise() || target.repeats != Repeats::no)) ||
      nest.is_sequential() || !nest.frame.slabs.empty() || ir::has_partial_sums(nest.stores) ||
      nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) < least_points)
    return;
  for (int loop = last_loop(nest, ir::outer_scope); loop >= 0; --loop) {
    const SymInt extent = nest.loops[loop].extent;
    const int others = last_loop(nest, ir::inner_scope) >= 0 ? 1 : last_loop(nest, ir::outer_scope);
    if (others > 0 && extent <= longest_unrolled && has_room_for(nest, extent) && gains(nest, loop))
      unroll(nest, loop);
  }
  simplify_loops(nest);
}

void find_records(Nest& nest, int loop) {
  std::vector<Nest::Access>& accesses = nest.accesses;
  for (int first = 0; first < count_of(accesses); ++first) {
    const Nest::Access& start = accesses[first];
    std::vector<int> fields;
    for (int i = first; i < count_of(accesses); ++i)
      if (accesses[i].role == start.role && accesses[i].term == start.term &&
          accesses[i].grain == 0)
        fields.push_back(i);
    const int width = count_of(fields);
    if (start.role == Role::index || start.field || width < 2 || start.strides[loop] != width)
      continue;

    // The order is only a guess, which the comparisons below guard.
    std::ranges::sort(fields, {}, [&](int i) { return accesses[i].offset.hint(); });
    const Nest::Access& lowest = accesses[fields[0]];
    bool fills = true;
    for (int position = 0; fills && position < width; ++position)
      fills = accesses[fields[position]].strides == lowest.strides &&
              accesses[fields[position]].offset == lowest.offset + position;
    if (!fills) continue;
    SymInt distance = lowest.offset;
    for (int other = 0; other < count_of(nest.loops); ++other)
      if (other != loop) distance = gcd(distance, lowest.strides[other]);
    const auto alignment =
        static_cast<int>(gcd(distance * size_of(lowest.type), lowest.alignment).pinned());
    for (int position = 0; position < width; ++position)
      accesses[fields[position]].field = {fields[0], position, width, alignment};
  }
}

} // namespace afx::jit
