#include "runtime/recycled.hpp"

#include "runtime/lock.hpp"

#include <memory_resource>

namespace afx::runtime {
namespace {

struct Bins : std::pmr::unsynchronized_pool_resource {
  Bins()
      : unsynchronized_pool_resource(
            {.max_blocks_per_chunk = 64, .largest_required_pool_block = 1 << 18},
            std::pmr::new_delete_resource()) {}
};

/// A pool packs its blocks, so they are aligned only as far as their size is.
constexpr std::size_t aligned_size(std::size_t bytes) {
  constexpr std::size_t alignment = alignof(std::max_align_t);
  return (bytes + alignment - 1) / alignment * alignment;
}

} // namespace

void* take_recycled(std::size_t bytes) {
  const Lock lock;
  void* memory = immortal<Bins>().allocate(aligned_size(bytes));
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  return memory;
}

void recycle(void* memory, std::size_t bytes) noexcept {
  const Lock lock;
  ASAN_POISON_MEMORY_REGION(memory, bytes);
  immortal<Bins>().deallocate(memory, aligned_size(bytes));
}

} // namespace afx::runtime
