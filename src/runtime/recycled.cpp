#include "runtime/recycled.hpp"

#include "runtime/lock.hpp"

#include <memory_resource>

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

} // namespace

void* take_recycled(std::size_t bytes) {
  const Lock lock;
  void* memory = immortal<Bins>().allocate(bytes);
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  return memory;
}

void recycle(void* memory, std::size_t bytes) noexcept {
  const Lock lock;
  ASAN_POISON_MEMORY_REGION(memory, bytes);
  immortal<Bins>().deallocate(memory, bytes);
}

} // namespace afx::runtime
