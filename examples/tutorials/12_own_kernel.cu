// The CUDA half of 12_cuda_and_eigen.cpp. Events order the two streams, and the host never waits
// until it reads the answer.

#include "tutorial.hpp"

#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

using namespace afx;

namespace {

constexpr int count = 1 << 20;

__global__ void count_up(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = static_cast<float>(i % 4);
}

__global__ void swap_neighbours(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = __shfl_xor_sync(~0U, x[i], 1);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

} // namespace

void with_own_kernel() {
  cudaStream_t stream = nullptr;
  float* own = nullptr;
  check(cudaSetDevice(default_device().index()));
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&own, count * sizeof(float)));
  count_up<<<count / 256, 256, 0, stream>>>(own);

  // afx reads the program's memory once the stream has filled it. What is evaluated while the
  // borrow lasts needs no copy.
  Array<float> y;
  {
    const auto x = borrow(own, {count}, {.stream = stream});
    eval(y = square(x) + 1);
  }
  // The program's kernel changes afx's memory, and afx goes on once that is done.
  {
    const auto pointer = write_pointer(y, stream);
    swap_neighbours<<<count / 256, 256, 0, stream>>>(pointer.data());
  }
  tutorial::expect(y(slice(-4, {})).to_vector() == std::vector<float>{2, 1, 10, 5},
                   "the kernels took turns");
  check(cudaFree(own));
  check(cudaStreamDestroy(stream));
}
