#pragma once

// The process's share of the machine's processors.

namespace afx::runtime {

/// How many threads may work on the host together: Options::threads, or else the processors that
/// the process may use, within its CPU quota.
int thread_count();

/// Frees this thread from the affinity that it has inherited from the one that started it.
void use_all_processors();

} // namespace afx::runtime
