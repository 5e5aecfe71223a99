// The memory of PinnedAllocator. Pinning is slow, so it comes from the default device's pool.

#include "runtime/context.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <unordered_map>

namespace afx {
namespace {

using Lent = std::unordered_map<void*, runtime::Block>;

} // namespace

void* detail::allocate_pinned(std::size_t count, std::size_t element_bytes) {
  if (count > (std::size_t{1} << 60) / element_bytes)
    fail<OutOfMemory>("there is no room for {} pinned elements", count);
  const runtime::Lock lock;
  runtime::Memory& memory = runtime::context(default_device()).memory;
  runtime::Block block =
      memory.take_pinned(std::max<int64_t>(static_cast<int64_t>(count * element_bytes), 1));
  memory.streams().finish(block.uses);
  void* const data = block.data();
  runtime::immortal<Lent>().emplace(data, std::move(block));
  return data;
}

void detail::free_pinned(void* memory) noexcept {
  const runtime::Lock lock;
  runtime::immortal<Lent>().erase(memory);
}

} // namespace afx
