#pragma once

#include "runtime/backend.hpp"
#include "runtime/recycled.hpp"

#include <map>
#include <utility>
#include <vector>

namespace afx::runtime {

class Pool;

/// Owns device memory, and gives it back to its pool.
class Block {
public:
  Block() = default;
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block other) noexcept {
    swap(other);
    return *this;
  }
  ~Block();

  std::byte* data() const { return data_; }
  /// As asked for.
  int64_t bytes() const { return bytes_; }

private:
  friend Pool;
  Block(Pool* pool, std::byte* data, int64_t bytes) : pool_(pool), data_(data), bytes_(bytes) {}

  void swap(Block& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  Pool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  int64_t bytes_ = 0;
};

using Blocks = SmallVector<Block, 8>;

/// Keeps freed blocks for reuse. Work on a device is ordered, so a block can be handed out again
/// while the kernels that used it are still queued.
class Pool {
public:
  Pool(Backend& backend, Device device) : backend_(backend), device_(device) {}

  /// Throws OutOfMemory, but only after giving every idle block back.
  Block allocate(int64_t bytes);

private:
  friend Block;

  struct Idle {
    std::byte* data;
    int64_t since;
  };

  void recycle(std::byte* data, int64_t bytes);
  std::byte* take_idle(int64_t size);
  std::byte* take_fresh(int64_t size, int64_t limit);
  void shrink_idle_to(int64_t bytes);

  Backend& backend_;
  Device device_;
  std::map<int64_t, std::vector<Idle>> idle_; ///< By size class, oldest first.
  int64_t idle_bytes_ = 0;
  int64_t live_bytes_ = 0;
  int64_t most_live_bytes_ = 0;
  int64_t clock_ = 0;
};

} // namespace afx::runtime
