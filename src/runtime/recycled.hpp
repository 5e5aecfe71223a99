#pragma once

// Host memory for what a statement makes and drops, so that a loop that has settled leaves the heap
// alone.

#include <boost/container/small_vector.hpp>

#include <cstddef>

// So that AddressSanitizer still sees a use of a node that has died.
#if __has_include(<sanitizer/asan_interface.h>)
#include <array>
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes)
#endif

namespace afx::runtime {

/// These take the Lock.
void* take_recycled(std::size_t bytes);
void recycle(void* memory, std::size_t bytes) noexcept;

/// A few of the latest blocks of one size, which are quicker to reuse. The caller holds the Lock.
template <std::size_t Bytes> class RecentBlocks {
public:
  void* take() {
    if (count_ == 0) return take_recycled(Bytes);
    void* const memory = blocks_[--count_];
    ASAN_UNPOISON_MEMORY_REGION(memory, Bytes);
    return memory;
  }
  void give_back(void* memory) noexcept {
    if (count_ == blocks_.size()) return recycle(memory, Bytes);
    ASAN_POISON_MEMORY_REGION(memory, Bytes);
    blocks_[count_++] = memory;
  }

private:
  std::array<void*, 1024> blocks_{};
  std::size_t count_ = 0;
};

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
