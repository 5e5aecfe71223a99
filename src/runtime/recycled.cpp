#include "runtime/recycled.hpp"

#include "runtime/lock.hpp"

#include <array>
#include <memory_resource>
#include <utility>

// So that AddressSanitizer still sees a use of a node that has died.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes)
#endif

namespace afx::runtime {
namespace {

struct Bins : std::pmr::unsynchronized_pool_resource {
  Bins()
      : unsynchronized_pool_resource(
            {.max_blocks_per_chunk = 64, .largest_required_pool_block = 1 << 18},
            std::pmr::new_delete_resource()) {}
};

/// A pool packs its blocks, so they are aligned only as far as their size is.
constexpr std::size_t alignment = alignof(std::max_align_t);

/// For each small size, a list of free blocks. It is ten times as quick as the pool behind it.
constinit std::array<void*, 64> latest{};

} // namespace

void* take_recycled(std::size_t bytes) {
  const Lock lock;
  const std::size_t size = (bytes + alignment - 1) / alignment;
  void* memory = size < latest.size() ? latest[size] : nullptr;
  const bool is_listed = memory != nullptr;
  if (!is_listed) memory = immortal<Bins>().allocate(size * alignment);
  ASAN_UNPOISON_MEMORY_REGION(memory, size * alignment);
  if (is_listed) latest[size] = *static_cast<void**>(memory);
  return memory;
}

void recycle(void* memory, std::size_t bytes) noexcept {
  const Lock lock;
  const std::size_t size = (bytes + alignment - 1) / alignment;
  if (size < latest.size()) *static_cast<void**>(memory) = std::exchange(latest[size], memory);
  ASAN_POISON_MEMORY_REGION(memory, size * alignment);
  if (size >= latest.size()) immortal<Bins>().deallocate(memory, size * alignment);
}

} // namespace afx::runtime
