#include "backends/cpu/fftw_planner.hpp"

#include <dlfcn.h>
#include <pthread.h>

namespace afx::cpu {
namespace {

/// A recursive mutex ignores an unlock without a lock, which comes from a plan that the program had
/// begun before the hooks were set.
pthread_mutex_t planning = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void begin_planning() { pthread_mutex_lock(&planning); }
void end_planning() { pthread_mutex_unlock(&planning); }

/// Null unless the program links one of FFTW's threading libraries.
template <class Function> Function* linked(const std::string& name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name.c_str()));
}

} // namespace

// fftw_make_planner_thread_safe sets the same hooks, but is in a library of its own, and in the
// OpenMP form of that it does nothing.
FftwPlanner::FftwPlanner(const SharedLibrary& library, std::string prefix)
    : prefix_(std::move(prefix)) {
  using Hook = void (*)();
  const std::string name = prefix_ + "_set_planner_hooks";
  library.symbol<void (*)(Hook, Hook)>(name.c_str())(begin_planning, end_planning);
}

void FftwPlanner::plan_serially(const std::function<void()>& make) const {
  auto* const get_threads = linked<int()>(prefix_ + "_planner_nthreads");
  auto* const set_threads = linked<void(int)>(prefix_ + "_plan_with_nthreads");
  begin_planning();
  const int threads = get_threads != nullptr && set_threads != nullptr ? get_threads() : 1;
  if (threads > 1) set_threads(1);
  make();
  if (threads > 1) set_threads(threads);
  end_planning();
}

} // namespace afx::cpu
