#pragma once

#include <afx/core/device.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <vector>

namespace afx {

/// The bytes that afx holds for one device. `live`, `pooled` and `workspaces` count towards the
/// limit.
struct MemoryUse {
  std::int64_t limit = 0;      ///< 0 if there is none.
  std::int64_t live = 0;       ///< Arrays on the device.
  std::int64_t pooled = 0;     ///< Freed, and kept for reuse.
  std::int64_t workspaces = 0; ///< Of libraries.
  std::int64_t evicted = 0;    ///< Arrays that are only on the host.
  std::int64_t pinned = 0;     ///< All host memory: those arrays, copies, staging and idle blocks.

  friend std::ostream& operator<<(std::ostream& out, const MemoryUse& use);
};

MemoryUse memory_use(Device device = default_device());

/// Gives back all memory that no array needs, on every device and on the host. It waits for the
/// work that was started.
void trim_memory();

namespace detail {
void* allocate_pinned(std::size_t count, std::size_t element_bytes);
void free_pinned(void* memory) noexcept;
} // namespace detail

/// Host memory that from_host() and copy_to() move at the full speed of the bus.
template <class T> struct PinnedAllocator {
  using value_type = T; // NOLINT(readability-identifier-naming)

  PinnedAllocator() = default;
  template <class U> PinnedAllocator(const PinnedAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(detail::allocate_pinned(count, sizeof(T)));
  }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { detail::free_pinned(memory); }

  friend bool operator==(PinnedAllocator, PinnedAllocator) = default;
};

template <class T> using PinnedVector = std::vector<T, PinnedAllocator<T>>;

} // namespace afx
