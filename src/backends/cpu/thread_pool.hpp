#pragma once

#include "runtime/host/processors.hpp"

#include <cstdint>
#include <functional>

namespace afx::cpu {

using runtime::thread_count;

/// Runs task(0) to task(count - 1) on thread_count() threads, and returns when they are done. While
/// the pool works for one caller, any other does its own tasks. Unlike an OpenMP team, the pool
/// works in a forked child.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

/// Runs `work` on a background thread that is kept for this purpose, waits for it, and throws what
/// it threw.
void run_aside(const std::function<void()>& work);

} // namespace afx::cpu
