// A small program for the tests that need a process of their own.

#include <afx/afx.hpp>
#include <afx/interop/borrow.hpp>

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <latch>
#include <thread>

namespace {

afx::Array<double> outlives_main;

/// They are still at work, in kernels and in libraries, when the process ends.
void start_threads() {
  static std::latch busy(3);
  for (int thread = 0; thread < 3; ++thread)
    std::thread([] {
      for (int step = 0;; ++step) {
        const afx::Matrix<float> x = afx::randu<float>({300, 300 + step % 2});
        sum(abs(x * x.t())).item();
        if (step == 4) busy.count_down();
      }
    }).detach();
  busy.wait();
}

void start_workers() {
  for (const afx::Device device : {afx::Device::cpu(), afx::default_device()}) {
    const afx::ScopedOptions guard({.device = device});
    const afx::Matrix<float> x = afx::randu<float>({700, 700});
    sum(abs(x * x)).item();
  }
}

/// Any thread that has not blocked the signal would take it, and the process would die.
int take_signal() {
  sigset_t signals;
  sigset_t earlier;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, &earlier);
  kill(getpid(), SIGTERM);
  int taken = 0;
  sigwait(&signals, &taken);
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  return taken == SIGTERM ? 1 : 0;
}

/// Before afx is used, after that, and after a fork, at which OpenBLAS ends its threads.
void take_signals() {
  int taken = take_signal();
  start_workers();
  taken += take_signal();
  if (fork() == 0) _exit(0);
  wait(nullptr);
  start_workers();
  std::cout << "took " << taken + take_signal() << " signals\n";
}

/// Without SA_RESTART, so that it interrupts afx's own wait too.
void reap_children() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { waitpid(-1, nullptr, WNOHANG); };
  sigaction(SIGCHLD, &action, nullptr);
}

/// Counts the threads that may use all the processors, once a pinned thread has started them.
void start_pinned() {
  cpu_set_t all;
  cpu_set_t one;
  sched_getaffinity(0, sizeof all, &all);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  start_workers();

  int free = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t id = std::stoi(task.path().filename());
    cpu_set_t own;
    if (id != getpid() && sched_getaffinity(id, sizeof own, &own) == 0 && CPU_EQUAL(&own, &all))
      ++free;
  }
  std::cout << "pinned, " << free << " free workers\n";
}

} // namespace

int main(int argc, char** argv) try {
  const std::string task = argc > 1 ? argv[1] : "";
  if (task == "signals") take_signals();
  if (task == "ignore-children") std::signal(SIGCHLD, SIG_IGN);
  if (task == "reap-children") reap_children();
  if (task == "pinned") start_pinned();

  outlives_main = afx::Array<double>{1, 2, 3} * 2 + 1;
  const double total = sum(outlives_main * outlives_main).item();
  const afx::Stats stats = afx::stats();
  std::cout << "total " << total << ", compiled " << stats.compilations << ", from disk "
            << stats.disk_cache_hits << ", launched " << stats.kernel_launches << '\n';

  if (task == "threads") start_threads();
  if (const std::vector<int> own{1, 2, 3}; task == "borrow")
    std::cout << "borrowed " << sum(afx::borrow(own)).item() << '\n';
  if (task == "libraries") {
    const afx::Matrix<double> a = afx::randu<double>({200, 200});
    eval(fft(solve(a, a * a)), sparse(a) * a);
  }
} catch (const afx::Error& error) {
  std::cout << error.what() << '\n';
  return 1;
}
