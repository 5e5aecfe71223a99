#pragma once

// Starting threads that the program need not know about.

#include <csignal>
#include <functional>

namespace afx::runtime {

/// Blocks this thread's asynchronous signals while it lives. A thread that is started meanwhile, by
/// afx or by a library, inherits that, and so never takes a signal that is meant for the program.
class SignalBlock {
public:
  SignalBlock();
  ~SignalBlock();
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;

private:
  sigset_t outer_{};
};

/// For good, blocks this thread's asynchronous signals, gives it the default floating-point
/// mode, and names it as a background thread.
void become_background_thread();

/// Whether all the process's other threads are background ones or the CUDA driver's. Then none of
/// the program's code can run until the caller returns to it. It takes some microseconds a thread.
bool is_only_program_thread();

/// Starts a detached background thread, which may run on any of the process's processors. False if
/// the system has no more threads.
bool start_thread(std::function<void()> work);

/// Runs task(0) on this thread, and the others up to task(count - 1) on short-lived background
/// threads. It waits for all, and throws what one of them threw.
void run_on_new_threads(int count, const std::function<void(int)>& task);

} // namespace afx::runtime
