#include "backends/cuda/sort.hpp"

#include <cub/block/block_merge_sort.cuh>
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
constexpr int items_per_thread = 8;
constexpr int block_capacity = threads * items_per_thread;

template <class Key> struct Item {
  Key key;
  unsigned short line;
  unsigned short origin;
};

/// A block takes as many whole lines as it can hold, and sorts them as one, by line and then key.
template <class Key>
__global__ void __launch_bounds__(threads)
    sort_short_lines(Key* keys, int32_t* origins, int length, int64_t count) {
  using Sort = cub::BlockMergeSort<Item<Key>, threads, items_per_thread>;
  __shared__ typename Sort::TempStorage storage;
  const int share = block_capacity / length * length;
  const int64_t first = int64_t{blockIdx.x} * share;
  const auto held = static_cast<int>(::min(count - first, int64_t{share}));

  Item<Key> items[items_per_thread];
  for (int k = 0; k < items_per_thread; ++k) {
    const int i = threadIdx.x * items_per_thread + k;
    items[k] = {0, USHRT_MAX, 0};
    if (i < held)
      items[k] = {keys[first + i], static_cast<unsigned short>(i / length),
                  static_cast<unsigned short>(i % length)};
  }
  Sort(storage).StableSort(items, [](const Item<Key>& a, const Item<Key>& b) {
    return a.line != b.line ? a.line < b.line : a.key < b.key;
  });
  for (int k = 0; k < items_per_thread; ++k) {
    const int i = threadIdx.x * items_per_thread + k;
    if (i >= held) break;
    keys[first + i] = items[k].key;
    if (origins != nullptr) origins[first + i] = items[k].origin;
  }
}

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
      constexpr int bits = 8 * sizeof(Key);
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

template <class Key> cudaError_t sort(const SortJob& job) {
  if (job.length > block_capacity) return sort_long_lines<Key>(job);
  const int blocks = (job.lines - 1) / (block_capacity / job.length) + 1;
  sort_short_lines<<<blocks, threads, 0, job.stream>>>(static_cast<Key*>(job.keys), job.origins,
                                                       job.length, int64_t{job.lines} * job.length);
  return cudaGetLastError();
}

} // namespace

const char* sort_lines(const SortJob& job) {
  const cudaError_t status =
      job.key_bytes == 4 ? sort<std::uint32_t>(job) : sort<std::uint64_t>(job);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

} // namespace afx::cuda
