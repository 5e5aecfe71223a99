#include "runtime/memory/upload_ring.hpp"

#include <cstring>

namespace afx::runtime {

bool UploadRing::try_upload(void* to, const void* from, int64_t bytes) {
  constexpr int64_t alignment = 256;
  if (bytes > segment_bytes_) return false;
  const std::lock_guard guard(mutex_);
  auto& [current, other] = segments_;
  if (filled_ + bytes > segment_bytes_) {
    if (current.read == nullptr) current.read = link_.make_event(false);
    current.read->record(Stream::work);
    if (other.read != nullptr) other.read->wait();
    std::swap(current, other);
    filled_ = 0;
  }
  if (current.memory == nullptr) current.memory = link_.allocate_pinned(segment_bytes_);
  if (current.memory == nullptr) return false;

  std::byte* const staged = current.memory + filled_;
  std::memcpy(staged, from, bytes);
  link_.transfer(Stream::work, {static_cast<std::byte*>(to), staged, bytes});
  filled_ += ceil_div(bytes, alignment) * alignment;
  return true;
}

} // namespace afx::runtime
