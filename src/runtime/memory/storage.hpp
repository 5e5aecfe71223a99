#pragma once

#include "runtime/memory/eviction.hpp"
#include "runtime/memory/pool.hpp"

#include <boost/intrusive/list.hpp>

namespace afx::runtime {

class Memory;

/// The bytes of an array, which the manager may move. They are on the device, on the host or in
/// both places, and whichever block there is holds the current value. With neither there is none
/// yet.
struct Storage {
  using Hook = boost::intrusive::list_member_hook<
      boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

  Storage(Memory& memory, int64_t size);
  /// Over memory that is not afx's, which is never written, moved or counted.
  explicit Storage(Block foreign)
      : bytes(foreign.bytes()), device(std::move(foreign)), holds(1), is_foreign(true) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// The one that work uses.
  Block& block() { return device ? device : host; }
  /// That block is being written.
  void drop_other_copy() {
    if (device && host) host = {};
  }

  const int64_t bytes;
  Block device;
  Block host;
  int holds = 0;             ///< While there are any, the manager takes neither block away.
  bool is_offloaded = false; ///< It stays on the host, and work streams over it.
  bool is_foreign = false;
  const char* barred = nullptr; ///< Why it cannot be used now, if so.
  History history;
  Hook hook;
};

/// A byte of a storage, which is null where there is no array.
struct Place {
  Storage* storage = nullptr;
  int64_t byte = 0;

  std::byte* address() const { return storage->block().data() + byte; }
};

using Places = SmallVector<Place>;

/// Keeps storages from being evicted, and counts them as used on the `work` stream until it ends.
class Hold {
public:
  explicit Hold(Streams& streams) : streams_(streams) {}
  ~Hold() {
    for (Storage* storage : held_) {
      --storage->holds;
      streams_.stamp(Stream::work, storage->block().uses);
    }
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

  void add(Storage& storage) {
    held_.push_back(&storage);
    ++storage.holds;
  }

private:
  Streams& streams_;
  SmallVector<Storage*> held_;
};

} // namespace afx::runtime
