#include "runtime/recycled.hpp"

#include "runtime/lock.hpp"

#include <memory_resource>

namespace afx::runtime {
namespace {

struct Memory : std::pmr::unsynchronized_pool_resource {
  Memory()
      : unsynchronized_pool_resource(
            {.max_blocks_per_chunk = 64, .largest_required_pool_block = 1 << 18},
            std::pmr::new_delete_resource()) {}
};

} // namespace

void* take_recycled(std::size_t bytes) {
  const Lock lock;
  return immortal<Memory>().allocate(bytes);
}

void recycle(void* memory, std::size_t bytes) noexcept {
  const Lock lock;
  immortal<Memory>().deallocate(memory, bytes);
}

} // namespace afx::runtime
