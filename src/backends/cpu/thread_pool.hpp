#pragma once

#include <cstdint>
#include <functional>

namespace afx::cpu {

/// The processors that this process may use.
int thread_count();

/// Runs task(0) to task(count - 1) on all threads, and returns when they are done. The caller holds
/// the Lock. Unlike an OpenMP team, the pool works in a forked child.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

} // namespace afx::cpu
