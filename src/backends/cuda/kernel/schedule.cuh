#pragma once

// The entry point of a generated kernel K on the GPU, and the loops that most kernels have.

#include "backends/cuda/kernel/elementwise.cuh"
#include "backends/cuda/kernel/reduction.cuh"

namespace afx::prelude {

template <class K, class Block = LaunchedBlock> struct Schedule {
  static AFX_INLINE void run(const typename K::Args& a,
                             GridPlace place = {blockIdx.x, blockIdx.y, gridDim.x, gridDim.y}) {
    if constexpr (K::inner_rank == 0) ElementwiseSchedule<K, Block>::run(a, place);
    else ReductionSchedule<K, Block>::run(a, place);
  }
};

/// A GPU that can overlap launches starts a kernel while the one before it is still running.
AFX_INLINE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

} // namespace afx::prelude

#define AFX_KERNEL(K, Loops)                                                                       \
  extern "C" __global__ void __launch_bounds__(K::threads, K::resident_blocks)                     \
      afx_kernel(const __grid_constant__ K::Args args) {                                           \
    await_earlier_work();                                                                          \
    Loops<K>::run(args);                                                                           \
  }
