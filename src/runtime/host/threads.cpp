#include "runtime/host/threads.hpp"

#include "runtime/host/processors.hpp"

#include <cfenv>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

namespace afx::runtime {
namespace {

void block_asynchronous_signals(sigset_t* earlier) {
  sigset_t signals;
  sigfillset(&signals);
  // These report the thread's own faults, and must reach the program's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT})
    sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, earlier);
}

void settle_in() {
  become_background_thread();
  use_all_processors();
}

} // namespace

SignalBlock::SignalBlock() { block_asynchronous_signals(&outer_); }
SignalBlock::~SignalBlock() { pthread_sigmask(SIG_SETMASK, &outer_, nullptr); }

void become_background_thread() {
  block_asynchronous_signals(nullptr);
  std::fesetenv(FE_DFL_ENV);
}

bool start_thread(std::function<void()> work) try {
  const SignalBlock block;
  std::thread([work = std::move(work)] {
    settle_in();
    work();
  }).detach();
  return true;
} catch (const std::system_error&) {
  return false;
}

void run_on_new_threads(int count, const std::function<void(int)>& task) {
  const pthread_t caller = pthread_self();
  const auto run = [&](int i) {
    if (pthread_equal(pthread_self(), caller) == 0) settle_in();
    task(i);
  };
  std::vector<std::future<void>> others;
  for (int i = 1; i < count; ++i) {
    const SignalBlock block;
    // A task for which there is no thread is deferred, and runs on this one.
    others.push_back(std::async(std::launch::async | std::launch::deferred, run, i));
  }
  if (count > 0) task(0);
  for (auto& other : others) other.get();
}

} // namespace afx::runtime
