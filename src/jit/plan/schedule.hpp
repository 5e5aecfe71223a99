#pragma once

#include "jit/advisor.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

#include <optional>

namespace afx::jit {

/// How a nest is spread over a device. That of a reduction follows from the shapes, the layouts and
/// the device profile alone, which is what makes it reproducible.
struct Mapping {
  ir::Schedule schedule = {};
  ir::BasicLaunch<SymInt> launch = {};
  SymInt outer_units = 1;
  SymInt inner_units = 1;
  SymInt scratch_bytes = 0; ///< Besides those for the totals of splits.
};

/// Orders the loops by scope and then as memory lies, and merges those that run as one.
void simplify_loops(Nest& nest);

/// These may reorder the loops again.
Mapping map_to_cpu(Nest& nest, int passes, const Target& target, LaunchShape wish);
Mapping map_to_gpu(Nest& nest, int passes, const Target& target, LaunchShape wish);
/// If the nest stands for a batch of small products, and still is one after what was fused with it.
std::optional<Mapping> map_batch(const Nest& nest, int passes, const Target& target);
/// For a GPU, if the nest slides a small window of taps over a signal.
std::optional<Mapping> map_filter(const Nest& nest, int passes, const Target& target);
bool needs_wide_indices(const Nest& nest, const Mapping& mapping);

/// Whether each run of lanes along `loop` is contiguous and aligned to its size, as a GPU wants.
bool is_packed(const Nest::Access& access, int loop, int lanes);

/// Whether several of its elements share a word, which is the least that a GPU loads at full speed.
inline bool is_narrow(const Nest::Access& access) { return size_of(access.type) < 4; }

/// Whether an input moves along `loop`, but lies in memory along the loop before it.
bool runs_across(const Nest& nest, const Nest::Access& access, int loop);

// What the two have in common.

/// The last loop of a scope; -1 if it has none.
int last_loop(const Nest& nest, int scope);
void erase_loop(Nest& nest, int loop);
void move_loop(Nest& nest, int from, int to);
/// Whether the largest array runs along the inner scope; `otherwise` if no array spans both scopes.
bool runs_along_inner(const Nest& nest, bool otherwise);
/// Whether a reducing kernel also stores a value for each point of its inner scope.
bool stores_every_point(const Nest& nest);
/// Whether it adds to computed places, or raises them, so often that private counters pay.
bool scatters_much(const Nest& nest);
/// Empty unless all its reductions are such sums, whose ends are the same in all lanes.
std::vector<ir::RaggedSum> ragged_sums(const Nest& nest);
/// If a large input runs across the lanes, puts its fastest loop next to them and returns true.
bool gather_transposed_loop(Nest& nest, int scope);
/// Cuts the rows of a kernel with partial sums into blocks, which become its first loop.
void form_blocks(Nest& nest, bool on_gpu);
/// The units of a scope, with its last loop cut into runs of `width` and the one before into
/// `rows`.
SymInt units_in(const Nest& nest, int scope, int width = 1, int rows = 1);

} // namespace afx::jit
