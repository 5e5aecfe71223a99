#include "runtime/host/processors.hpp"

#include "runtime/host/cgroups.hpp"

#include <afx/core/options.hpp>

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <thread>

namespace afx::runtime {
namespace {

/// Linux keeps an affinity for each thread, and none for the process. So this is taken when afx is
/// loaded, which as a rule is before the program pins any thread.
cpu_set_t affinity_at_load;

[[gnu::constructor]] void note_affinity() {
  sched_getaffinity(0, sizeof affinity_at_load, &affinity_at_load);
}

/// Those, and any that a thread of the process may use. Empty if cpu_set_t is too small for them.
const cpu_set_t& process_affinity() {
  static const cpu_set_t all = [] {
    cpu_set_t found = affinity_at_load;
    std::error_code error;
    for (std::filesystem::directory_iterator task("/proc/self/task", error), end;
         !error && task != end; task.increment(error)) {
      const std::string name = task->path().filename();
      pid_t id = 0;
      std::from_chars(name.data(), name.data() + name.size(), id);
      if (cpu_set_t own; sched_getaffinity(id, sizeof own, &own) == 0) CPU_OR(&found, &found, &own);
    }
    return found;
  }();
  return all;
}

int processor_share() {
  const int allowed = CPU_COUNT(&process_affinity());
  const std::int64_t count =
      allowed > 0 ? allowed : std::max(std::thread::hardware_concurrency(), 1U);
  return static_cast<int>(std::min(count, cpu_quota().value_or(count)));
}

} // namespace

int thread_count() {
  if (const int asked = detail::options().threads; asked != 0) return asked;
  static const int share = processor_share();
  return share;
}

void use_all_processors() {
  // If the system refuses, the thread stays where it is, which is only slower.
  sched_setaffinity(0, sizeof(cpu_set_t), &process_affinity());
}

} // namespace afx::runtime
