#pragma once

// A merge sort of lines that fit in shared memory. Each thread of a line's group sorts a few items
// in its registers, and then makes that many of each merge.
//
// An Item is a key, or a key joined with its position. Those are all different, so any sort of them
// is stable.

#include "backends/cuda/sort.hpp"

#include <algorithm>
#include <optional>

namespace afx::cuda {

template <class Item> constexpr int most_sort_threads = sizeof(Item) <= 8 ? 1024 : 512;

/// Batcher's network of odd-even merges, in the form that takes any length.
template <class Item, int Count> __device__ void sort_in_registers(Item (&items)[Count]) {
  constexpr int levels = Count <= 8 ? 3 : Count <= 16 ? 4 : 5;
#pragma unroll
  for (int level = 0; level < levels; ++level) {
#pragma unroll
    for (int shift = level; shift >= 0; --shift) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const int other = i + (1 << shift);
        const bool is_paired =
            (i >> shift & 1) == (shift < level) && i >> (level + 1) == other >> (level + 1);
        if (other >= Count || !is_paired) continue;
        const bool is_in_order = items[i] <= items[other];
        const Item least = is_in_order ? items[i] : items[other];
        items[other] = is_in_order ? items[other] : items[i];
        items[i] = least;
      }
    }
  }
}

/// Takes items from the merge of two neighbouring runs of one length, after the first `skipped`.
template <class Item, int Count>
__device__ void merge_part(const Item* runs, int run, int skipped, Item (&items)[Count]) {
  int left = max(skipped - run, 0);
  for (int high = min(skipped, run); left < high;) {
    const int middle = (left + high) / 2;
    if (runs[middle] <= runs[run + skipped - middle - 1]) left = middle + 1;
    else high = middle;
  }
  int right = run + skipped - left;
  const auto head = [&](int place, int end) { return place < end ? runs[place] : ~Item{0}; };
  Item x = head(left, run);
  Item y = head(right, 2 * run);
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const bool takes_left = x <= y;
    items[i] = takes_left ? x : y;
    const Item next = takes_left ? head(++left, run) : head(++right, 2 * run);
    x = takes_left ? next : x;
    y = takes_left ? y : next;
  }
}

/// A line is padded to `group` threads of `Count` items. That is odd, so threads start in different
/// banks.
template <class Key, class Item, int Count>
__global__ void __launch_bounds__(most_sort_threads<Item>)
    sort_on_chip(Key* keys, std::int32_t* origins, int length, int lines, int group) {
  constexpr int origin_bits = sizeof(Item) > sizeof(Key) ? 32 : 0;
  extern __shared__ uint4 memory[];
  const int member = threadIdx.x & (group - 1);
  Item* const padded = reinterpret_cast<Item*>(memory) + (threadIdx.x - member) * Count;
  const std::int64_t line =
      (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> (__ffs(group) - 1);
  const int end = line < lines ? length : 0;

  Item items[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const int place = member + i * group;
    items[i] = place < end ? Item{keys[line * length + place]} << origin_bits |
                                 (origin_bits > 0 ? place : 0)
                           : ~Item{0};
  }
  sort_in_registers(items);
  for (int sharers = 2;; sharers *= 2) {
#pragma unroll
    for (int i = 0; i < Count; ++i) padded[member * Count + i] = items[i];
    __syncthreads();
    if (sharers > group) break;
    merge_part(padded + (member & -sharers) * Count, sharers / 2 * Count,
               (member & (sharers - 1)) * Count, items);
    __syncthreads();
  }
  for (int place = member; place < end; place += group) {
    keys[line * length + place] = static_cast<Key>(padded[place] >> origin_bits);
    if constexpr (origin_bits > 0)
      origins[line * length + place] = static_cast<std::int32_t>(padded[place]);
  }
}

/// Nothing if the lines are too long.
template <class Key, class Item> std::optional<cudaError_t> try_sort_on_chip(const SortJob& job) {
  // Of two counts for each thread, the one that pads the line less.
  constexpr int few = 11;
  constexpr int many = 17;
  const auto group_for = [&](int count) {
    std::int64_t group = 1;
    while (group * count < job.length) group *= 2;
    return group;
  };
  const bool takes_few =
      few * group_for(few) < many * group_for(many) && group_for(few) <= most_sort_threads<Item>;
  const int count = takes_few ? few : many;
  if (group_for(count) > most_sort_threads<Item>) return std::nullopt;
  const auto group = static_cast<int>(group_for(count));
  const int threads = std::max(group, 128);
  const auto bytes = static_cast<int>(threads * count * sizeof(Item));

  int device = 0;
  int room = 0;
  if (const cudaError_t status = cudaGetDevice(&device)) return status;
  if (const cudaError_t status =
          cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, device))
    return status;
  if (bytes > room) return std::nullopt;
  const auto kernel = takes_few ? sort_on_chip<Key, Item, few> : sort_on_chip<Key, Item, many>;
  if (const cudaError_t status =
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room))
    return status;
  kernel<<<(job.lines - 1) / (threads / group) + 1, threads, bytes, job.stream>>>(
      static_cast<Key*>(job.keys), job.origins, job.length, job.lines, group);
  return cudaGetLastError();
}

} // namespace afx::cuda
