#pragma once

// Chains of writes, each of which has the one before as its base.

#include "jit/program.hpp"

namespace afx::jit {

/// How far along a chain the passes look.
constexpr int longest_chain = 16;

/// Drops a write whose region a later one overwrites before anything has read it.
void drop_dead_writes(Program& program);

/// Makes patches of a run of writes that keep moving one way and read nothing of their array, as
/// those of `for (k ...) x(k) = f(k)` do.
void gather_independent_writes(Program& program);

/// The only write whose base a term is; else none.
int next_write(const Program& program, int id);
/// Whether it is a live Update that a pass may change.
bool is_plain_write(const Program& program, int id);
/// For each term, whether its kernel may check indices, all of which must then be computed.
std::vector<bool> terms_that_check(const Program& program);
/// Whether a kernel that computes a term might read `source`.
bool kernel_reads(const Program& program, int id, int source);

} // namespace afx::jit
