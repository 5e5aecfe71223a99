#pragma once

#include "runtime/memory/streams.hpp"
#include "runtime/recycled.hpp"

#include <deque>
#include <functional>
#include <map>
#include <utility>

namespace afx::runtime {

class Pool;

/// Owns memory, and gives it back to its pool, whose next user awaits its uses.
class Block {
public:
  Block() = default;
  Block(Block&& other) noexcept
      : uses(other.uses), pool_(other.pool_), data_(std::exchange(other.data_, nullptr)),
        bytes_(std::exchange(other.bytes_, 0)), born_(other.born_) {}
  Block& operator=(Block other) noexcept {
    std::swap(uses, other.uses);
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(born_, other.born_);
    return *this;
  }
  ~Block();

  /// One that owns nothing.
  static Block foreign(std::byte* data, int64_t bytes) {
    Block block;
    block.data_ = data;
    block.bytes_ = bytes;
    return block;
  }

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_; }
  /// As asked for.
  int64_t bytes() const { return bytes_; }

  /// As its time on the `work` stream: it counts as used there until it is stamped or given back.
  static constexpr std::uint64_t in_use = UINT64_MAX;
  Uses uses;

private:
  friend Pool;

  Pool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  int64_t bytes_ = 0;
  int64_t born_ = 0; ///< By its pool's clock.
};

using Blocks = SmallVector<Block, 8>;

/// What a block of so many bytes takes up.
int64_t size_class(int64_t bytes);

/// Keeps freed blocks for reuse, even while queued work still uses them. The caller holds the Lock.
class Pool {
public:
  struct Source {
    /// Null if there is no room.
    std::function<std::byte*(int64_t bytes, Uses&)> allocate;
    std::function<void(std::byte*, const Uses&)> free;
  };

  /// `is_counted`: in Stats::live_bytes.
  Pool(Streams& streams, Source source, bool is_counted)
      : streams_(streams), source_(std::move(source)), is_counted_(is_counted) {}

  /// Keeps the used and idle bytes within `room`, for which the used ones must leave space. Empty
  /// if the source refuses even after every idle block has gone back.
  Block take(int64_t bytes, int64_t room);
  void shrink_idle_to(int64_t bytes);

  int64_t used_bytes() const { return used_bytes_; }
  int64_t idle_bytes() const { return idle_bytes_; }

private:
  friend Block;

  struct Idle {
    std::byte* data;
    Uses uses;
    int64_t born;
    int64_t since;
  };

  void recycle(Block& block) noexcept;
  bool take_idle(Block& block, int64_t size);
  bool take_fresh(Block& block, int64_t size, int64_t room);

  Streams& streams_;
  Source source_;
  bool is_counted_;
  std::map<int64_t, std::deque<Idle, Recycler<Idle>>> idle_; ///< By size class, oldest first.
  int64_t idle_bytes_ = 0;
  int64_t used_bytes_ = 0;
  int64_t most_used_bytes_ = 0;
  int64_t clock_ = 0;
};

} // namespace afx::runtime
