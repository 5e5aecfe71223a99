#pragma once

// What the steps of a GPU schedule have in common. Each spends three budgets: bytes on their way
// from memory, registers, and instructions.

#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <bit>

namespace afx::jit {

/// What a thread may have, unless its work would spill.
constexpr int thread_registers = 64;
/// The instructions that unrolling over lanes and units may come to. Work that expensive hides the
/// wait for memory by itself, and more copies of it would only take long to compile.
constexpr int unrolling_budget = 768;

constexpr int usual_block = 256;
/// Of a scan that the threads of a block share: its least length, and the least units across it.
constexpr int shortest_shared_column = 128;
constexpr int fewest_shared_columns = 8;

/// How many threads it takes to fill the device.
inline int device_threads(const Target& target) {
  return target.multiprocessors * target.resident_threads(thread_registers);
}

/// For a number that becomes part of the kernel's source.
inline int fixed(SymInt n) { return static_cast<int>(n.pinned()); }

/// The greatest power of two that exceeds neither `n` nor `most`; 1 if `n` is 0.
inline int power_of_two_up_to(int n, int most) {
  return static_cast<int>(std::bit_floor<unsigned>(std::clamp(n, 1, most)));
}

inline bool has_nested_loops(const Nest& nest) {
  return nest.loops.back().scope >= ir::first_serial_scope;
}

/// Along `loop`: as many as fill one access of the widest array, if most can then use such
/// accesses.
int choose_lanes(const Nest& nest, int loop, int passes, const Target& target);
/// Takes many more lanes than that, with a mask, where it was alignment that left the schedule few.
void try_mask_lanes(const Nest& nest, int loop, int passes, const Target& target,
                    ir::Schedule& schedule);
/// What a step along `loop` brings from memory. Arrays that stay in the cache do not count.
int streamed_bytes(const Nest& nest, int loop);
/// How many runs of lanes give each thread `wanted` bytes on their way from memory.
int runs_in_flight(const Nest& nest, int loop, int lanes, int wanted, int most,
                   int budget = unrolling_budget);
/// Sets the blocks that a multiprocessor must have room for, from the registers that the work
/// needs.
void budget_registers(const Nest& nest, ir::Schedule& schedule, const Target& target);

/// If a large input moves along the lanes' `loop`, but lies in memory along a loop of the other
/// scope: that loop. Else -1.
int crossing_loop(const Nest& nest, int loop);
/// Whether each result meets every element of arrays that are the same for its neighbours.
bool is_all_pairs(const Nest& nest, int passes);
/// If the results are all the pairs of two lists, whose items it reduces over, it maps them in
/// tiles.
std::optional<Mapping> map_pairs(Nest& nest, int passes, const Target& target);
/// As many splits as run at once, of at least so many batches for each thread.
SymInt splits_for(const Mapping& mapping, int least_batches, int rounds, const Target& target);
/// Whether a scan along rows has too few of them to give each just a warp.
bool needs_chain(const Nest& nest, const Target& target);
/// Gives a scan whose lines are too few to fill the device more threads for each. Returns whether
/// it did. The lanes and the units are known.
bool try_share_scan(const Nest& nest, Mapping& mapping, const Target& target);
/// Chooses the unrolling, the thread groups and the splits of a nest with an inner scope, whose
/// lanes and units are known.
void form_thread_groups(const Nest& nest, Mapping& mapping, int passes, const Target& target);
/// A thread group keeps whole rows in registers, and each thread the sums of its own columns.
Mapping map_partial_reduction(Nest& nest, int passes, const Target& target);

} // namespace afx::jit
