#include "runtime/counters.hpp"

#include "runtime/lock.hpp"

namespace afx {

Stats& runtime::counters() {
  static constinit Stats stats;
  return stats;
}

Stats stats() {
  const runtime::Lock lock;
  return runtime::counters();
}

void reset_stats() {
  const runtime::Lock lock;
  Stats& stats = runtime::counters();
  stats = {.live_bytes = stats.live_bytes, .peak_bytes = stats.live_bytes};
}

} // namespace afx
