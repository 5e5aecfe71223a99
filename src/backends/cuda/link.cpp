#include "backends/cuda/link.hpp"

namespace afx::cuda {
namespace {

using runtime::Stream;

class CudaEvent : public runtime::Event {
public:
  CudaEvent(const Queue& queue, bool is_timed) : queue_(queue) {
    const Queue::Entered entered(queue_);
    CUevent made = nullptr;
    check(driver().cuEventCreate(&made, is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING),
          "create an event");
    event_.reset(made);
  }

  static CUevent handle_of(const Event& event) {
    return static_cast<const CudaEvent&>(event).event_.get();
  }

  void record(Stream stream) override {
    const Queue::Entered entered(queue_);
    check(driver().cuEventRecord(event_.get(), queue_.stream(stream)), "record an event");
  }

  void wait() const override {
    const Queue::Entered entered(queue_);
    check(driver().cuEventSynchronize(event_.get()), "finish the queued work");
  }

  double seconds_since(const Event& earlier) const override {
    const Queue::Entered entered(queue_);
    float milliseconds = 0;
    check(driver().cuEventElapsedTime(&milliseconds, handle_of(earlier), event_.get()),
          "time the work");
    return milliseconds / 1e3;
  }

private:
  const Queue& queue_;
  std::unique_ptr<CUevent_st, Queue::Destroy> event_;
};

} // namespace

std::byte* CudaLink::allocate_pinned(int64_t bytes) {
  const Queue::Entered entered(queue_);
  void* block = nullptr;
  const CUresult status =
      driver().cuMemHostAlloc(&block, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  check(status, "pin memory");
  return static_cast<std::byte*>(block);
}

void CudaLink::free_pinned(std::byte* block) {
  const Queue::Entered entered(queue_);
  check(driver().cuMemFreeHost(block), "free pinned memory");
}

bool CudaLink::is_pinned(const void* memory) {
  const Queue::Entered entered(queue_);
  CUpointer_attribute query = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned known_type = 0;
  void* answer = &known_type;
  check(driver().cuPointerGetAttributes(1, &query, &answer, device_address(memory)),
        "examine a pointer");
  return known_type != 0;
}

void CudaLink::transfer(Stream stream, const runtime::Rows& rows) {
  const Queue::Entered entered(queue_);
  if (rows.count == 1 || std::max(rows.to_pitch, rows.from_pitch) > greatest_pitch_) {
    for (int64_t row = 0; row < rows.count; ++row)
      check(driver().cuMemcpyAsync(device_address(rows.to + row * rows.to_pitch),
                                   device_address(rows.from + row * rows.from_pitch), rows.width,
                                   queue_.stream(stream)),
            "copy");
    return;
  }
  CUDA_MEMCPY3D copy{}; // Within a device, the 2-D form may refuse a pitch that it did not choose.
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = device_address(rows.from);
  copy.srcPitch = rows.from_pitch;
  copy.dstDevice = device_address(rows.to);
  copy.dstPitch = rows.to_pitch;
  copy.WidthInBytes = rows.width;
  copy.Height = copy.srcHeight = copy.dstHeight = rows.count;
  copy.Depth = 1;
  check(driver().cuMemcpy3DAsync(&copy, queue_.stream(stream)), "copy a tile");
}

std::unique_ptr<runtime::Event> CudaLink::make_event(bool is_timed) {
  return std::make_unique<CudaEvent>(queue_, is_timed);
}

void CudaLink::await(Stream stream, const runtime::Event& event) {
  const Queue::Entered entered(queue_);
  check(driver().cuStreamWaitEvent(queue_.stream(stream), CudaEvent::handle_of(event), 0),
        "join two streams");
}

void CudaLink::join(CUstream later, CUstream earlier) const {
  const Queue::Entered entered(queue_);
  // An event would draw afx's stream into the capture, and its work would then not run.
  for (CUstream stream : {later, earlier}) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    check(driver().cuStreamIsCapturing(stream, &capture), "use the program's stream");
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
      throw DeviceError("a stream that is being captured cannot share memory with afx; borrow the "
                        "memory, or take the pointer, before the capture begins");
  }
  const CudaEvent event(queue_, false);
  check(driver().cuEventRecord(CudaEvent::handle_of(event), earlier), "record an event");
  check(driver().cuStreamWaitEvent(later, CudaEvent::handle_of(event), 0), "join two streams");
}

} // namespace afx::cuda
