#pragma once

// Sorting on CUB. It is the one part of afx that nvcc compiles, so this header is plain.

#include <cuda.h>

#include <cstdint>
#include <functional>

namespace afx::cuda {

/// See ir::Routine::sort.
struct SortJob {
  void* keys;
  int key_bytes;
  int key_bits;          ///< The bits above these are 0.
  std::int32_t* origins; ///< Null if they are not wanted.
  int length;
  int lines;
  CUstream stream;
  std::function<void*(std::int64_t bytes)> reserve;
};

/// Starts the job in the current context. Returns null, or what went wrong.
const char* sort_lines(const SortJob& job);

} // namespace afx::cuda
