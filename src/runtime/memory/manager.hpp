#pragma once

#include "runtime/backend.hpp"
#include "runtime/memory/storage.hpp"

#include <afx/core/memory.hpp>

namespace afx::runtime {

/// Keeps a device within its limit. For new memory it reuses a block, releases idle ones, evicts
/// what nothing holds, and only then throws OutOfMemory. None of that waits for the device. The
/// caller holds the Lock. It lives for ever.
class Memory {
public:
  static constexpr int64_t no_limit = int64_t{1} << 61;

  Memory(Backend& backend, Device device);

  Streams& streams() { return streams_; }
  Forecast& forecast() { return forecast_; }

  /// Under this thread's options.
  int64_t limit() const;
  /// If not, the device's memory is the host's, and nothing is gained by moving arrays.
  bool is_limited() const { return limit() != no_limit; }
  /// What could be allocated without evicting anything.
  int64_t unused_bytes() const { return limit() - used_bytes(); }
  /// What could be allocated after evicting all that is not held.
  int64_t room() const;
  bool has_room_for(int64_t bytes);

  /// For the `work` stream to use until it is given back.
  Block allocate(int64_t bytes);
  /// For a caller that awaits and stamps its uses.
  Block take(int64_t bytes);
  Block take_pinned(int64_t bytes);
  /// A little memory for the `work` stream, which does not count against the limit.
  std::shared_ptr<std::byte[]> take_uncounted(int64_t bytes);
  /// The BLAS workspace, which stays from call to call. It has at most an eighth of the limit.
  std::span<std::byte> standing_workspace(int64_t wanted_bytes);

  /// Starts to bring a storage to the device, or gives it a first block there.
  void fetch(Storage& storage);
  /// False, rather than OutOfMemory, if it must stay on the host.
  bool try_fetch(Storage& storage);
  /// As fetch(), for the host. A storage that is held stays on the device.
  void evict(Storage& storage);
  /// Gives a foreign storage a block of afx's, with its bytes from `first_byte` on. The copy runs
  /// on the `work` stream.
  void take_over(Storage& storage, int64_t first_byte);

  /// Gives up the libraries' workspace if it is too large for this thread's limit.
  void fit_workspace();
  void trim();
  MemoryUse use() const;

  /// A thread may be in one of the device's libraries without the Lock. No other may enter them, or
  /// take their workspace away.
  bool is_library_busy = false;

private:
  friend Storage;

  int64_t used_bytes() const { return arrays_.used_bytes() + library_.used_bytes(); }
  Block take_from(Pool& pool, int64_t bytes);
  void measure_capacity();
  /// False if there was nothing to evict.
  bool evict_some(int64_t bytes);
  void move(Stream stream, Block& to, Block& from, const char* kind);
  [[noreturn]] void refuse(int64_t bytes, const std::string& cause) const;

  Backend& backend_;
  Streams streams_;
  Pool arrays_;
  Pool library_;
  Pool pinned_;
  Block workspace_;
  int64_t capacity_ = no_limit; ///< What the device had for afx when it was last asked.
  Forecast forecast_;
  boost::intrusive::list<Storage,
                         boost::intrusive::member_hook<Storage, Storage::Hook, &Storage::hook>,
                         boost::intrusive::constant_time_size<false>>
      storages_;
};

} // namespace afx::runtime
