#pragma once

// What the steps of a GPU schedule have in common. Each spends three budgets: bytes on their way
// from memory, registers, and instructions.

#include "jit/plan/schedule.hpp"

namespace afx::jit {

/// What a thread may have, unless its work would spill.
constexpr int thread_registers = 64;
/// The instructions that unrolling over lanes and units may come to. Work that expensive hides the
/// wait for memory by itself, and more copies of it would only take long to compile.
constexpr int unrolling_budget = 768;

/// For a number that becomes part of the kernel's source.
inline int fixed(SymInt n) { return static_cast<int>(n.pinned()); }

inline bool has_nested_loops(const Nest& nest) {
  return nest.loops.back().scope >= ir::first_serial_scope;
}

/// Along `loop`: as many as fill one access of the widest array, if most can then use such
/// accesses.
int choose_lanes(const Nest& nest, int loop, int passes, const Target& target);
/// What a step along `loop` brings from memory. Arrays that stay in the cache do not count.
int streamed_bytes(const Nest& nest, int loop);
/// How many runs of lanes give each thread `wanted` bytes on their way from memory.
int runs_in_flight(const Nest& nest, int loop, int lanes, int wanted, int most);
/// Sets the blocks that a multiprocessor must have room for, from the registers that the work
/// needs.
void budget_registers(const Nest& nest, ir::Schedule& schedule, const Target& target);

/// Whether each result meets every element of arrays that are the same for its neighbours.
bool is_all_pairs(const Nest& nest, int passes);
/// Chooses the unrolling, the thread groups and the splits of a nest with an inner scope, whose
/// lanes and units are known.
void form_thread_groups(const Nest& nest, Mapping& mapping, int passes, const Target& target);
/// A thread group keeps whole rows in registers, and each thread the sums of its own columns.
Mapping map_partial_reduction(Nest& nest, int passes, const Target& target);

} // namespace afx::jit
