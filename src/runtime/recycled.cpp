#include "runtime/recycled.hpp"

#include "runtime/lock.hpp"

#include <memory_resource>

// So that AddressSanitizer still sees a use of a node that has died.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes)
#endif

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
  void* memory = immortal<Memory>().allocate(bytes);
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  return memory;
}

void recycle(void* memory, std::size_t bytes) noexcept {
  const Lock lock;
  ASAN_POISON_MEMORY_REGION(memory, bytes);
  immortal<Memory>().deallocate(memory, bytes);
}

} // namespace afx::runtime
