#include "backends/cuda/driver.hpp"

#include "runtime/backend.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <pthread.h>

namespace afx::cuda {
namespace {

constexpr int oldest_version = 12080;

bool is_forked = false;

const char* meaning(const Driver& api, CUresult status) {
  const char* message = "unknown error";
  api.cuGetErrorString(status, &message);
  return message == nullptr ? "unknown error" : message;
}

/// All that is asked of a driver that the program has loaded, which may be too old for the rest.
struct PointerQuery {
  SharedLibrary library{{"libcuda.so.1"}};

  AFX_IMPORT(cuPointerGetAttributes);
};

struct Attempt {
  const Driver* api = nullptr;
  std::string failure;

  Attempt() {
    const runtime::SignalBlock block; // The driver starts threads.
    try {
      if (const int version = driver_version(); version < oldest_version) {
        failure = fmt::format("the NVIDIA driver is for CUDA {}.{}, and afx needs one for 12.8 or "
                              "later, which is release 570",
                              version / 1000, version % 1000 / 10);
        return;
      }
      api = &runtime::immortal<Driver>();
    } catch (const DeviceError& error) {
      failure = fmt::format("the NVIDIA driver could not be loaded ({})", error.what());
      return;
    }
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
    if (const CUresult status = api->cuInit(0); status != CUDA_SUCCESS)
      failure = fmt::format("the NVIDIA driver did not start ({})", meaning(*api, status));
  }
};

} // namespace

const Driver& driver() {
  const Attempt& attempt = runtime::immortal<Attempt>();
  if (!attempt.failure.empty()) throw DeviceError(attempt.failure);
  if (is_forked) throw DeviceError("CUDA cannot be used in a process forked after it started");
  return *attempt.api;
}

void check(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  const std::string message =
      fmt::format("CUDA could not {}: {}", action, meaning(driver(), status));
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw runtime::StarvedLibrary(message);
  throw DeviceError(message);
}

void fail_in_library(const char* name, std::string_view reason, bool lacks_room) {
  constexpr std::size_t ample = 256 * mebibyte; // For a library's handle and kernels.
  std::size_t free = 0;
  std::size_t total = 0;
  if (lacks_room || (driver().cuMemGetInfo(&free, &total) == CUDA_SUCCESS && free < ample))
    fail<runtime::StarvedLibrary>("there is no room on the GPU for {} ({})", name, reason);
  fail<DeviceError>("{} failed: {}", name, reason);
}

Queue::Queue(int index) {
  const int count = runtime::cuda_device_count();
  if (index < 0 || index >= count)
    fail<DeviceError>("there is no cuda:{}: this machine has {} GPU(s)", index, count);
  const runtime::SignalBlock block; // A context has threads too.
  check(driver().cuDeviceGet(&device_, index), "find the device");
  if (const CUresult status = driver().cuDevicePrimaryCtxRetain(&context_, device_);
      status != CUDA_SUCCESS)
    fail<DeviceError>("cuda:{} could not be opened: {}", index, meaning(driver(), status));
  const Entered entered(*this);
  for (CUstream& stream : streams_)
    check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
}

Queue::~Queue() {
  for (CUstream stream : streams_) runtime::immortal<Driver>().cuStreamDestroy(stream);
  runtime::immortal<Driver>().cuDevicePrimaryCtxRelease(device_);
}

Queue::Entered::Entered(const Queue& queue) {
  const Driver& api = driver();
  check(api.cuCtxPushCurrent(queue.context_), "enter the device's context");
  // In the default mode, to allocate or to wait is an error while any thread is capturing.
  api.cuThreadExchangeStreamCaptureMode(&outer_mode_);
}

Queue::Entered::~Entered() {
  const Driver& api = runtime::immortal<Driver>();
  if (outer_mode_ != CU_STREAM_CAPTURE_MODE_RELAXED)
    api.cuThreadExchangeStreamCaptureMode(&outer_mode_);
  api.cuCtxPopCurrent(nullptr);
}

int Queue::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device_), "describe the device");
  return value;
}

void Queue::wait() const {
  const Entered entered(*this);
  check(driver().cuStreamSynchronize(stream()), "finish the queued work");
}

void Queue::Destroy::operator()(CUevent event) const {
  if (!is_forked) runtime::immortal<Driver>().cuEventDestroy(event);
}

void Queue::Destroy::operator()(CUgraph graph) const {
  if (!is_forked) runtime::immortal<Driver>().cuGraphDestroy(graph);
}

void Queue::Destroy::operator()(CUgraphExec graph) const {
  if (!is_forked) runtime::immortal<Driver>().cuGraphExecDestroy(graph);
}

} // namespace afx::cuda

int afx::runtime::cuda_device_count() {
  int count = 0;
  cuda::check(cuda::driver().cuDeviceGetCount(&count), "count the devices");
  return count;
}

std::optional<int> afx::runtime::cuda_device_at(const void* memory) try {
  if (cuda::is_forked || !SharedLibrary::is_loaded("libcuda.so")) return std::nullopt;
  std::array queries{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  int index = 0;
  std::array<void*, 2> answers{&type, &index};
  // It fails if the driver has not been started, and then no GPU has memory.
  const CUresult status = immortal<cuda::PointerQuery>().cuPointerGetAttributes(
      queries.size(), queries.data(), answers.data(), cuda::device_address(memory));
  if (status != CUDA_SUCCESS || type == 0 || type == CU_MEMORYTYPE_HOST) return std::nullopt;
  return index;
} catch (const DeviceError&) { // What has that name is not a driver.
  return std::nullopt;
}
