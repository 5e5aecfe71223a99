#pragma once

#include "backends/cuda/toolkit.hpp"
#include "runtime/link.hpp"

#include <cuda.h>

#include <array>
#include <bit>
#include <memory>

namespace afx::cuda {

struct Driver {
  SharedLibrary library{{"libcuda.so.1"}};

  AFX_IMPORT(cuInit);
  AFX_IMPORT(cuDriverGetVersion);
  AFX_IMPORT(cuGetErrorString);
  AFX_IMPORT(cuDeviceGet);
  AFX_IMPORT(cuDeviceGetAttribute);
  AFX_IMPORT(cuDeviceGetCount);
  AFX_IMPORT(cuDeviceGetName);
  AFX_IMPORT(cuDeviceGetPCIBusId);
  AFX_IMPORT(cuDeviceTotalMem);
  AFX_IMPORT(cuDevicePrimaryCtxRetain);
  AFX_IMPORT(cuDevicePrimaryCtxRelease);
  AFX_IMPORT(cuCtxPushCurrent);
  AFX_IMPORT(cuCtxPopCurrent);
  AFX_IMPORT(cuStreamCreate);
  AFX_IMPORT(cuStreamDestroy);
  AFX_IMPORT(cuStreamSynchronize);
  AFX_IMPORT(cuStreamWaitEvent);
  AFX_IMPORT(cuEventCreate);
  AFX_IMPORT(cuEventDestroy);
  AFX_IMPORT(cuEventRecord);
  AFX_IMPORT(cuEventSynchronize);
  AFX_IMPORT(cuEventElapsedTime);
  AFX_IMPORT(cuMemGetInfo);
  AFX_IMPORT(cuMemHostAlloc);
  AFX_IMPORT(cuMemFreeHost);
  AFX_IMPORT(cuMemPoolCreate);
  AFX_IMPORT(cuMemAllocFromPoolAsync);
  AFX_IMPORT(cuMemFreeAsync);
  AFX_IMPORT(cuMemsetD32Async);
  AFX_IMPORT(cuMemcpyAsync);
  AFX_IMPORT(cuMemcpy3DAsync);
  AFX_IMPORT(cuMemcpyHtoDAsync);
  AFX_IMPORT(cuMemcpyDtoHAsync);
  AFX_IMPORT(cuMemcpyDtoDAsync);
  AFX_IMPORT(cuPointerGetAttributes);
  AFX_IMPORT(cuModuleLoadData);
  AFX_IMPORT(cuModuleGetFunction);
  AFX_IMPORT(cuModuleUnload);
  AFX_IMPORT(cuLaunchKernelEx);
  AFX_IMPORT(cuFuncGetAttribute);
  AFX_IMPORT(cuFuncSetAttribute);
  AFX_IMPORT(cuStreamIsCapturing);
  AFX_IMPORT(cuStreamBeginCapture);
  AFX_IMPORT(cuStreamEndCapture);
  AFX_IMPORT(cuThreadExchangeStreamCaptureMode);
  AFX_IMPORT(cuGraphCreate);
  AFX_IMPORT(cuGraphDestroy);
  AFX_IMPORT(cuGraphAddKernelNode);
  AFX_IMPORT(cuGraphAddDependencies_v2);
  AFX_IMPORT(cuGraphInstantiateWithFlags);
  AFX_IMPORT(cuGraphExecKernelNodeSetParams);
  AFX_IMPORT(cuGraphExecDestroy);
  AFX_IMPORT(cuGraphLaunch);
};

/// Loaded and initialised. Throws a DeviceError that says why not.
const Driver& driver();

void check(CUresult status, const char* action);

/// Throws StarvedLibrary if the library says that it lacks room, or if the GPU is all but full:
/// some failures to allocate come back as internal errors. Otherwise it throws a DeviceError.
[[noreturn]] void fail_in_library(const char* name, std::string_view reason,
                                  bool lacks_room = false);

inline CUdeviceptr device_address(const void* pointer) {
  return std::bit_cast<CUdeviceptr>(pointer);
}

/// A device's primary context, with afx's streams on it.
class Queue {
public:
  explicit Queue(int index);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  /// Makes the context current, and keeps afx's calls from spoiling a stream capture that the
  /// program has open. It leaves the thread as it found it.
  class Entered {
  public:
    explicit Entered(const Queue& queue);
    ~Entered();
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;

  private:
    CUstreamCaptureMode outer_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  CUdevice device() const { return device_; }
  CUstream stream(runtime::Stream which = runtime::Stream::work) const {
    return streams_[static_cast<int>(which)];
  }
  int attribute(CUdevice_attribute which) const;
  /// For the `work` stream.
  void wait() const;

  struct Destroy {
    void operator()(CUevent event) const;
    void operator()(CUgraph graph) const;
    void operator()(CUgraphExec graph) const;
  };

private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  std::array<CUstream, runtime::stream_count> streams_{};
};

} // namespace afx::cuda
