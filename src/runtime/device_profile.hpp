#pragma once

#include "support/vocabulary.hpp"

#include <algorithm>

namespace afx::runtime {

/// Every number that describes hardware to the planner. A back end reads them from its device.
struct DeviceProfile {
  bool is_gpu = false;
  bool is_synchronous = false; ///< The caller does the work, and needs no lock for it.
  int multiprocessors = 1;
  int warp_size = 1;
  int cluster_blocks = 1; ///< How many blocks can share a barrier in hardware.
  int registers = 0;      ///< Of a multiprocessor, in words of 32 bits.
  int threads_per_multiprocessor = 1;
  int64_t shared_bytes = 0;            ///< That a block may declare.
  int64_t most_shared_bytes = 0;       ///< That a block may ask for at its launch.
  int64_t cache_bytes = 32 * mebibyte; ///< Of the last level.
  int access_bytes = 16;               ///< Of a thread's widest load.
  /// Roughly, those on one element each that run in the time that a byte takes to come from memory.
  int instructions_per_byte = 10;
  /// If not, doubles run at 1/32 or 1/64 of the rate of floats.
  bool has_fast_doubles = true;
  bool has_tensor_cores = false; ///< For float16, bfloat16 and TF32.
  /// How many times as fast they multiply halves as the other units multiply floats.
  int tensor_speedup = 1;
  bool has_warp_groups = false; ///< Four warps can multiply together, and trade their registers.
  bool has_graphs = false;      ///< It can replay a run of launches at less cost.

  /// How many threads a multiprocessor holds at once, if each takes so many registers.
  int resident_threads(int registers_each) const {
    return std::min(threads_per_multiprocessor, registers / registers_each);
  }
};

/// A typical data-centre card of a compute capability such as 90, for planning without one.
DeviceProfile nominal_gpu(int capability);

} // namespace afx::runtime
