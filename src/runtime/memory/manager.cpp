#include "runtime/memory/manager.hpp"

#include "runtime/counters.hpp"
#include "runtime/host/cgroups.hpp"
#include "runtime/lock.hpp"
#include "runtime/span.hpp"
#include "support/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace afx::runtime {
namespace {

/// Pinned memory cannot be swapped out, so the system, or the container, must be left some.
int64_t pinned_limit() {
  static const int64_t limit = [] {
    const int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return std::min(bytes, memory_quota().value_or(bytes)) / 4 * 3;
  }();
  return limit;
}

/// Of every device.
std::vector<Pool*>& pinned_pools() { return immortal<std::vector<Pool*>>(); }

/// cuBLAS may fail with less than 16 KiB.
int64_t greatest_workspace(int64_t limit) {
  return std::max<int64_t>(std::bit_floor<std::uint64_t>(limit / 8), 16 * kibibyte);
}

/// A device allocates and frees in the order of its `work` stream.
Pool::Source device_source(Backend& backend, Streams& streams) {
  return {[&](int64_t bytes, Uses& uses) {
            const Span span("allocation", "allocate on the device", bytes);
            streams.stamp(Stream::work, uses);
            return backend.allocate(bytes);
          },
          [&](std::byte* data, const Uses& uses) {
            streams.await(Stream::work, uses);
            backend.free(data);
          }};
}

Pool::Source pinned_source(Streams& streams) {
  return {[&](int64_t bytes, Uses& /*uses*/) {
            const Span span("allocation", "allocate pinned memory", bytes);
            return streams.link().allocate_pinned(bytes);
          },
          [&](std::byte* data, const Uses& uses) {
            streams.finish(uses);
            streams.link().free_pinned(data);
          }};
}

bool can_evict(const Storage& storage) { return storage.device && storage.holds == 0; }

} // namespace

Storage::Storage(Memory& memory, int64_t size) : bytes(size) {
  history.last = memory.forecast_.now();
  memory.storages_.push_back(*this);
}

Memory::Memory(Backend& backend, Device device)
    : backend_(backend), streams_(backend.link(), device),
      arrays_(streams_, device_source(backend, streams_), true),
      library_(streams_, device_source(backend, streams_), false),
      pinned_(streams_, pinned_source(streams_), false) {
  measure_capacity();
  pinned_pools().push_back(&pinned_);
}

void Memory::measure_capacity() {
  if (const auto free = backend_.free_bytes())
    capacity_ = *free + used_bytes() + arrays_.idle_bytes();
}

int64_t Memory::limit() const {
  if (const int64_t asked = detail::options().memory_limit; asked != 0)
    return std::min({asked, capacity_, no_limit - 1});
  // The rest is for kernels, graphs and the libraries' handles, and for others who use the device.
  return capacity_ == no_limit ? no_limit : capacity_ / 10 * 9;
}

int64_t Memory::room() const {
  int64_t bytes = unused_bytes();
  for (const Storage& storage : storages_)
    if (can_evict(storage)) bytes += size_class(storage.bytes);
  return bytes;
}

bool Memory::has_room_for(int64_t bytes) {
  if (bytes <= unused_bytes() || bytes <= room()) return true;
  if (limit() == detail::options().memory_limit) return false;
  const int64_t before = capacity_; // Others may have freed memory since.
  measure_capacity();
  capacity_ = std::max(capacity_, before);
  return bytes <= room();
}

Block Memory::allocate(int64_t bytes) {
  Block block = take(bytes);
  streams_.await(Stream::work, block.uses);
  block.uses[Stream::work] = Block::in_use;
  return block;
}

Block Memory::take(int64_t bytes) { return bytes == 0 ? Block() : take_from(arrays_, bytes); }

void Memory::fit_workspace() {
  // A step that is running has sized the workspace for the limit in its options.
  if (const int64_t asked = detail::options().memory_limit;
      asked != 0 && !is_library_busy && workspace_.bytes() > greatest_workspace(asked))
    standing_workspace(0);
}

Block Memory::take_from(Pool& pool, int64_t bytes) {
  const int64_t size = size_class(bytes);
  while (true) {
    if (size > unused_bytes()) {
      fit_workspace();
      if (!has_room_for(size)) refuse(bytes, "it would pass the limit");
      evict_some(size - unused_bytes());
    }
    if (&pool != &arrays_) arrays_.shrink_idle_to(unused_bytes() - size);
    if (Block block = pool.take(bytes, unused_bytes() + pool.used_bytes())) return block;

    arrays_.shrink_idle_to(0);
    if (backend_.trim()) continue;
    measure_capacity();
    if (!is_limited() || !evict_some(size)) refuse(bytes, "the device has no more");
  }
}

std::shared_ptr<std::byte[]> Memory::take_uncounted(int64_t bytes) {
  const auto give_back = [this](std::byte* memory) {
    const Lock lock;
    try {
      backend_.free(memory);
    } catch (const Error&) { // The device has failed, and its next use says so.
    }
  };
  while (true) {
    if (std::byte* const memory = backend_.allocate(bytes)) return {memory, give_back};
    if (arrays_.idle_bytes() == 0 && !backend_.trim() && !(is_limited() && evict_some(bytes)))
      refuse(bytes, "the device has no more");
    arrays_.shrink_idle_to(0);
  }
}

Block Memory::take_pinned(int64_t bytes) {
  const auto attempt = [&] {
    int64_t room = pinned_limit();
    for (const Pool* pool : pinned_pools())
      if (pool != &pinned_) room -= pool->used_bytes() + pool->idle_bytes();
    return pinned_.used_bytes() + size_class(bytes) <= room ? pinned_.take(bytes, room) : Block();
  };
  if (Block block = attempt()) return block;
  for (Storage& storage : storages_)
    if (storage.holds == 0) storage.drop_other_copy();
  for (Pool* pool : pinned_pools()) pool->shrink_idle_to(0);
  if (Block block = attempt()) return block;
  refuse(bytes, "the host has no room for it either");
}

std::span<std::byte> Memory::standing_workspace(int64_t wanted_bytes) {
  const int64_t bytes = std::min(wanted_bytes, greatest_workspace(limit()));
  if (bytes != workspace_.bytes()) {
    workspace_ = {};
    library_.shrink_idle_to(0);
    if (bytes > 0) workspace_ = take_from(library_, bytes);
  }
  return {workspace_.data(), static_cast<std::size_t>(bytes)};
}

bool Memory::evict_some(int64_t bytes) {
  if (bytes <= 0) return true;
  std::vector<Storage*> storages;
  std::vector<Candidate> candidates;
  for (Storage& storage : storages_) {
    if (!can_evict(storage)) continue;
    storages.push_back(&storage);
    candidates.push_back({storage.device.data(), size_class(storage.bytes), storage.history});
  }
  // Among very many arrays, one choice must serve for a while.
  if (candidates.size() > 256) bytes = std::max(bytes, used_bytes() / 32);
  for (const int victim : choose_victims(detail::options().eviction, candidates, bytes, forecast_))
    evict(*storages[victim]);
  return !candidates.empty();
}

void Memory::fetch(Storage& storage) {
  if (storage.device) return;
  Block block = take(storage.bytes);
  if (storage.host) {
    move(Stream::up, block, storage.host, "upload");
    counters().bytes_to_device += storage.bytes;
  }
  storage.device = std::move(block);
}

bool Memory::try_fetch(Storage& storage) try {
  if (!storage.device && is_limited() && !has_room_for(size_class(storage.bytes))) return false;
  fetch(storage);
  return true;
} catch (const OutOfMemory&) {
  if (!is_limited()) throw;
  return false;
}

void Memory::evict(Storage& storage) {
  if (storage.device && storage.holds > 0) return;
  if (!storage.host) {
    Block block = take_pinned(storage.bytes);
    if (storage.device) {
      move(Stream::down, block, storage.device, "eviction");
      counters().bytes_to_host += storage.bytes;
    }
    storage.host = std::move(block);
  }
  if (storage.device) ++counters().evictions;
  storage.device = {};
}

void Memory::take_over(Storage& storage, int64_t first_byte) {
  const bool fits = has_room_for(size_class(storage.bytes));
  Block own = fits ? take(storage.bytes) : take_pinned(storage.bytes);
  streams_.await(Stream::work, own.uses);
  streams_.link().transfer(
      Stream::work,
      {own.data() + first_byte, storage.device.data() + first_byte, storage.bytes - first_byte});
  streams_.stamp(Stream::work, own.uses);
  ++counters().copies;
  storage.device = {};
  (fits ? storage.device : storage.host) = std::move(own);
  storage.is_foreign = false;
  storage.holds = 0;
  storage.history.last = forecast_.now();
  storages_.push_back(storage);
}

void Memory::move(Stream stream, Block& to, Block& from, const char* kind) {
  streams_.mark(Stream::work); // So that later transfers can overlap the work that follows.
  for (const Block* block : {&to, &from}) streams_.await(stream, block->uses);
  {
    const Span span(streams_, stream, "transfer", kind, to.bytes());
    streams_.link().transfer(stream, {to.data(), from.data(), to.bytes()});
  }
  for (Block* block : {&to, &from}) streams_.stamp(stream, block->uses);
  streams_.mark(stream);
}

void Memory::trim() {
  if (!is_library_busy) standing_workspace(0);
  backend_.trim();
  for (Storage& storage : storages_)
    if (storage.holds == 0) storage.drop_other_copy();
  arrays_.shrink_idle_to(0);
  pinned_.shrink_idle_to(0);
}

MemoryUse Memory::use() const {
  MemoryUse use{.limit = is_limited() ? limit() : 0,
                .pooled = arrays_.idle_bytes(),
                .pinned = pinned_.used_bytes() + pinned_.idle_bytes()};
  for (const Storage& storage : storages_)
    if (storage.device || storage.host)
      (storage.device ? use.live : use.evicted) += size_class(storage.bytes);
  use.workspaces = used_bytes() - use.live;
  return use;
}

void Memory::refuse(int64_t bytes, const std::string& cause) const {
  const MemoryUse now = use();
  const int64_t held = now.live - (room() - unused_bytes());
  fail<OutOfMemory>(
      "there is no room for {} on {}: {}. The limit is {}; running steps hold {}, other arrays {} "
      "and workspaces {}; {} has moved to the host",
      bytes_text(bytes), text(streams_.device()), cause,
      is_limited() ? bytes_text(now.limit) : "none", bytes_text(held), bytes_text(now.live - held),
      bytes_text(now.workspaces), bytes_text(now.evicted));
}

} // namespace afx::runtime
