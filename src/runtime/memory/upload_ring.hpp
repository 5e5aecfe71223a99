#pragma once

#include "runtime/link.hpp"

#include <array>
#include <mutex>

namespace afx::runtime {

/// Takes small uploads through pinned memory, so that the source is free at once, and yet the host
/// does not wait for the device. A driver promises neither for ordinary memory. Threads may use it
/// together, without the Lock. It lives for ever, as its Link does.
class UploadRing {
public:
  explicit UploadRing(Link& link, int64_t segment_bytes = mebibyte)
      : link_(link), segment_bytes_(segment_bytes) {}

  /// Issues the copy on the `work` stream. False if it is larger than a segment, or if no memory
  /// can be pinned.
  bool try_upload(void* to, const void* from, int64_t bytes);

private:
  /// The host fills one segment while the device may still read the other.
  struct Segment {
    std::byte* memory = nullptr;
    std::unique_ptr<Event> read;
  };

  Link& link_;
  const int64_t segment_bytes_;
  std::mutex mutex_;
  std::array<Segment, 2> segments_; ///< The first is being filled.
  int64_t filled_ = 0;
};

} // namespace afx::runtime
