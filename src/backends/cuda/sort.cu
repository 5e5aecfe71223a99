#include "backends/cuda/sort.hpp"

#include "backends/cuda/sort_on_chip.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <climits>

namespace afx::cuda {
namespace {

using std::int32_t, std::int64_t;

constexpr int threads = 256;

__global__ void number_lines(int32_t* origins, int length, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * threads + threadIdx.x;
  if (i < count) origins[i] = static_cast<int32_t>(i % length);
}

struct LineStart {
  int length;
  __host__ __device__ int operator()(int line) const { return line * length; }
};

/// A radix sort: of each line by the whole device, or, if there are many, by a block each.
template <class Key> cudaError_t sort_long_lines(const SortJob& job) {
  const int batch =
      job.lines < 32 || job.length > 1 << 20 ? 1 : std::min(job.lines, INT_MAX / job.length);
  const int64_t most = int64_t{batch} * job.length;
  auto* const spare_keys = static_cast<Key*>(job.reserve(most * sizeof(Key)));
  const bool has_origins = job.origins != nullptr;
  auto* const spare_origins =
      static_cast<int32_t*>(has_origins ? job.reserve(most * sizeof(int32_t)) : nullptr);
  void* storage = nullptr;
  std::size_t storage_bytes = 0;

  for (int64_t line = 0; line < job.lines; line += batch) {
    const auto lines = static_cast<int>(std::min<int64_t>(batch, job.lines - line));
    const int count = lines * job.length;
    cub::DoubleBuffer<Key> keys(static_cast<Key*>(job.keys) + line * job.length, spare_keys);
    cub::DoubleBuffer<int32_t> origins(job.origins + (has_origins ? line * job.length : 0),
                                       spare_origins);
    const auto starts =
        thrust::make_transform_iterator(thrust::make_counting_iterator(0), LineStart{job.length});
    const auto run = [&] {
      const int bits = job.key_bits;
      if (!has_origins)
        return batch == 1
                   ? cub::DeviceRadixSort::SortKeys(storage, storage_bytes, keys, count, 0, bits,
                                                    job.stream)
                   : cub::DeviceSegmentedRadixSort::SortKeys(storage, storage_bytes, keys, count,
                                                             lines, starts, starts + 1, 0, bits,
                                                             job.stream);
      return batch == 1 ? cub::DeviceRadixSort::SortPairs(storage, storage_bytes, keys, origins,
                                                          count, 0, bits, job.stream)
                        : cub::DeviceSegmentedRadixSort::SortPairs(storage, storage_bytes, keys,
                                                                   origins, count, lines, starts,
                                                                   starts + 1, 0, bits, job.stream);
    };
    const auto bring_back = [&](auto& buffers) {
      return buffers.selector == 0 ? cudaSuccess
                                   : cudaMemcpyAsync(buffers.Alternate(), buffers.Current(),
                                                     count * sizeof *buffers.Current(),
                                                     cudaMemcpyDeviceToDevice, job.stream);
    };
    if (storage == nullptr) { // Without storage, CUB only says how much it needs.
      if (const cudaError_t status = run()) return status;
      storage = job.reserve(static_cast<int64_t>(storage_bytes) + 1);
    }
    if (has_origins)
      number_lines<<<(count - 1) / threads + 1, threads, 0, job.stream>>>(origins.Current(),
                                                                          job.length, count);
    if (const cudaError_t status = run()) return status;
    if (const cudaError_t status = bring_back(keys)) return status;
    if (const cudaError_t status = bring_back(origins)) return status;
  }
  return cudaGetLastError();
}

template <class Key, class Pair> cudaError_t sort(const SortJob& job) {
  const std::optional<cudaError_t> status =
      job.origins != nullptr ? try_sort_on_chip<Key, Pair>(job) : try_sort_on_chip<Key, Key>(job);
  return status ? *status : sort_long_lines<Key>(job);
}

} // namespace

const char* sort_lines(const SortJob& job) {
  const cudaError_t status = job.key_bytes == 4 ? sort<std::uint32_t, std::uint64_t>(job)
                                                : sort<std::uint64_t, __uint128_t>(job);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

} // namespace afx::cuda
