#pragma once

// Host memory for what a statement makes and drops, so that a loop that has settled leaves the heap
// alone.

#include <boost/container/small_vector.hpp>

#include <cstddef>

namespace afx::runtime {

/// These take the Lock.
void* take_recycled(std::size_t bytes);
void recycle(void* memory, std::size_t bytes) noexcept;

template <class T> struct Recycler {
  using value_type = T; // NOLINT(readability-identifier-naming)

  Recycler() = default;
  template <class U> Recycler(const Recycler<U>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer
  T* allocate(std::size_t count) { return static_cast<T*>(take_recycled(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept {
    recycle(static_cast<void*>(memory), count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)

  friend bool operator==(Recycler, Recycler) = default;
};

/// Holds N elements in itself, and more in recycled memory.
template <class T, std::size_t N = 16>
using SmallVector = boost::container::small_vector<T, N, Recycler<T>>;

} // namespace afx::runtime
