#include "runtime/host/threads.hpp"

#include "runtime/host/processors.hpp"

#include <cfenv>
#include <filesystem>
#include <fstream>
#include <future>
#include <pthread.h>
#include <system_error>
#include <thread>
#include <unistd.h>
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

constexpr const char* background_name = "afx-background";

/// The driver names its threads cuda-EvtHandlr, and cuda with eleven hexadecimal digits.
bool is_library_thread(const std::string& name) {
  const bool is_numbered = name.size() == 15 && name.starts_with("cuda") &&
                           name.find_first_not_of("0123456789abcdef", 4) == std::string::npos;
  return name == background_name || name == "cuda-EvtHandlr" || is_numbered;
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
  pthread_setname_np(pthread_self(), background_name);
}

bool is_only_program_thread() try {
  namespace fs = std::filesystem;
  const auto count_threads = [] { return fs::hard_link_count("/proc/self/task"); };
  const auto before = count_threads();
  const fs::path own = std::to_string(gettid());
  for (const fs::directory_entry& task : fs::directory_iterator("/proc/self/task")) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    if (task.path().filename() != own && !is_library_thread(name)) return false;
  }
  return count_threads() == before; // A listing may skip a thread if another ends meanwhile.
} catch (const std::filesystem::filesystem_error&) {
  return false;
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
