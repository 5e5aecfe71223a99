#pragma once

#include <cstdint>

namespace afx {

/// Counts for the whole process, since it started or since reset_stats().
struct Stats {
  std::int64_t kernel_launches = 0; ///< Generated kernels.
  std::int64_t library_calls = 0;   ///< BLAS and solver steps.
  std::int64_t copies = 0;          ///< Plain copies within a device.
  std::int64_t compilations = 0;
  std::int64_t disk_cache_hits = 0;
  std::int64_t plans = 0;       ///< Evaluations that could not reuse an earlier plan.
  std::int64_t allocations = 0; ///< Blocks that the pool had to ask a device for.
  std::int64_t waits = 0;       ///< Reads and synchronize() calls: where the host waits.
  std::int64_t live_bytes = 0;  ///< In use now; reset_stats() leaves it alone.
  std::int64_t peak_bytes = 0;  ///< The highest live_bytes.
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t evictions = 0;
  std::int64_t graph_launches = 0; ///< CUDA graphs. Their steps are counted above too.
  std::int64_t graph_captures = 0; ///< Graphs that were made, or given new arguments.
};

Stats stats();
void reset_stats();

} // namespace afx
