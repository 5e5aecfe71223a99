#pragma once

#include "support/testing.hpp"

#include <memory>

namespace afx::test {

class SimulatedBackend;

/// A device that computes on the CPU and behaves like a GPU. It has memory of its own, and streams
/// that run as late as they may, or at random, so that a missing wait gives a wrong result. New and
/// freed memory is filled with NaN. A library that is given host memory throws.
class Simulation {
public:
  /// Its capacity is such that the default limit is about `limit`.
  explicit Simulation(int64_t limit, bool has_fast_doubles = true);
  ~Simulation();
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  Device device() const { return device_; }

  /// Grants so many more allocations, on the device or pinned, and then refuses `refusals` of them.
  void refuse_after(int64_t allocations, int64_t refusals);
  /// Ends that, and says whether it came to a refusal.
  bool stop_refusing();
  /// As another process would.
  void lose(int64_t bytes);
  /// The library throws OutOfMemory once it has made so many products.
  void starve_product(int64_t count);
  /// Each Fourier transform allocates so much for itself, and keeps it until it is trimmed.
  void keep_tables(int64_t bytes);
  /// The next kernel fails, which shows at the next wait.
  void break_next_kernel();
  void refuse_graphs();

  int64_t allocated_bytes() const;
  int64_t most_allocated_bytes() const;
  int64_t products() const;
  /// The kernels in graphs that were given new arguments.
  int64_t updated_kernels() const;
  /// The transfers that could run before a kernel or product that was issued earlier.
  int64_t overlapped_transfers() const;

private:
  SimulatedBackend* backend_;
  Device device_;
};

/// A simulation that is the default device while it lives.
struct SmallDevice : Simulation {
  explicit SmallDevice(int64_t limit) : Simulation(limit), guard({.device = device()}) {}

  ScopedOptions guard;
};

} // namespace afx::test
