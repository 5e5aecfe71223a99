#pragma once

#include "backends/cuda/driver.hpp"

namespace afx::cuda {

class CudaLink : public runtime::Link {
public:
  explicit CudaLink(const Queue& queue)
      : queue_(queue), greatest_pitch_(queue.attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH)) {}

  std::byte* allocate_pinned(int64_t bytes) override;
  void free_pinned(std::byte* block) override;
  bool is_pinned(const void* memory) override;
  void transfer(runtime::Stream stream, const runtime::Rows& rows) override;
  std::unique_ptr<runtime::Event> make_event(bool is_timed) override;
  void await(runtime::Stream stream, const runtime::Event& event) override;
  void follow(CudaStream stream) override { join(queue_.stream(), stream); }
  void lead(CudaStream stream) override { join(stream, queue_.stream()); }

private:
  void join(CUstream later, CUstream earlier) const;

  const Queue& queue_;
  int64_t greatest_pitch_;
};

} // namespace afx::cuda
