#include "backends/cuda/cudnn.hpp"

#include "runtime/lock.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <cudnn.h>

#include <map>

namespace afx::cuda {
namespace {

using Slot = ir::Layer::Slot;

struct DnnApi {
  SharedLibrary library{toolkit_library("cudnn", {CUDNN_MAJOR, CUDNN_MAJOR})};

  AFX_IMPORT(cudnnCreate);
  AFX_IMPORT(cudnnDestroy);
  AFX_IMPORT(cudnnSetStream);
  AFX_IMPORT(cudnnGetErrorString);
  AFX_IMPORT(cudnnCreateTensorDescriptor);
  AFX_IMPORT(cudnnSetTensorNdDescriptorEx);
  AFX_IMPORT(cudnnDestroyTensorDescriptor);
  AFX_IMPORT(cudnnCreateFilterDescriptor);
  AFX_IMPORT(cudnnSetFilterNdDescriptor);
  AFX_IMPORT(cudnnDestroyFilterDescriptor);
  AFX_IMPORT(cudnnCreateConvolutionDescriptor);
  AFX_IMPORT(cudnnSetConvolutionNdDescriptor);
  AFX_IMPORT(cudnnSetConvolutionGroupCount);
  AFX_IMPORT(cudnnSetConvolutionMathType);
  AFX_IMPORT(cudnnDestroyConvolutionDescriptor);
  AFX_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
  AFX_IMPORT(cudnnGetConvolutionBackwardDataWorkspaceSize);
  AFX_IMPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize);
  AFX_IMPORT(cudnnConvolutionForward);
  AFX_IMPORT(cudnnConvolutionBackwardData);
  AFX_IMPORT(cudnnConvolutionBackwardFilter);
};

const DnnApi& dnn() { return runtime::immortal<DnnApi>(); }

void check_dnn(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) fail_in_library("cuDNN", dnn().cudnnGetErrorString(status));
}

template <class T> using Owned = std::unique_ptr<T, cudnnStatus_t (*)(T*)>;

template <class T> Owned<T> created(cudnnStatus_t (*create)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* made = nullptr;
  check_dnn(create(&made));
  return {made, destroy};
}

cudnnDataType_t dnn_type(DType type) {
  constexpr std::array types{CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT,
                             CUDNN_DATA_DOUBLE};
  return types[static_cast<int>(type) - static_cast<int>(DType::float16)];
}

/// The descriptors of one call. Its algorithms are the plain sums, which give the same bits on
/// every run. Those by Fourier's or Winograd's transform would spread a NaN, and round differently.
class Described {
public:
  explicit Described(const ir::Layer& call) : call_(call) {
    const ir::Layer::Geometry& geometry = call.geometry;
    const cudnnDataType_t type = dnn_type(call.type);
    const cudnnTensorFormat_t format =
        call.has_channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    const int rank = geometry.rank + 2;
    check_dnn(dnn().cudnnSetTensorNdDescriptorEx(x_.get(), format, type, rank,
                                                 geometry.shapes[Slot::input].data()));
    check_dnn(dnn().cudnnSetFilterNdDescriptor(w_.get(), type, format, rank,
                                               geometry.shapes[Slot::filter].data()));
    check_dnn(dnn().cudnnSetTensorNdDescriptorEx(y_.get(), format, type, rank,
                                                 geometry.shapes[Slot::output].data()));
    check_dnn(dnn().cudnnSetConvolutionNdDescriptor(
        how_.get(), geometry.rank, geometry.padding.data(), geometry.stride.data(),
        geometry.dilation.data(), CUDNN_CROSS_CORRELATION,
        dnn_type(promote(call.type, DType::float32))));
    check_dnn(dnn().cudnnSetConvolutionGroupCount(how_.get(), geometry.groups));
    check_dnn(dnn().cudnnSetConvolutionMathType(how_.get(), is_half(call.type) || call.allows_tf32
                                                                ? CUDNN_TENSOR_OP_MATH
                                                                : CUDNN_FMA_MATH));
  }

  /// Nothing if cuDNN cannot run it.
  std::optional<int64_t> workspace_bytes(cudnnHandle_t handle) const {
    std::size_t bytes = 0;
    const cudnnStatus_t status =
        call_.result == Slot::output
            ? dnn().cudnnGetConvolutionForwardWorkspaceSize(handle, x_.get(), w_.get(), how_.get(),
                                                            y_.get(), forward, &bytes)
        : call_.result == Slot::input
            ? dnn().cudnnGetConvolutionBackwardDataWorkspaceSize(
                  handle, w_.get(), y_.get(), how_.get(), x_.get(), by_input, &bytes)
            : dnn().cudnnGetConvolutionBackwardFilterWorkspaceSize(
                  handle, x_.get(), y_.get(), how_.get(), w_.get(), by_filter, &bytes);
    return status == CUDNN_STATUS_SUCCESS ? std::optional(static_cast<int64_t>(bytes))
                                          : std::nullopt;
  }

  void run(cudnnHandle_t handle, const void* a, const void* b, void* result, void* memory,
           int64_t bytes) const {
    const auto one = cast_number(1, promote(call_.type, DType::float32)).bits;
    const decltype(one) zero{};
    if (call_.result == Slot::output)
      check_dnn(dnn().cudnnConvolutionForward(handle, one.data(), x_.get(), a, w_.get(), b,
                                              how_.get(), forward, memory, bytes, zero.data(),
                                              y_.get(), result));
    else if (call_.result == Slot::input)
      check_dnn(dnn().cudnnConvolutionBackwardData(handle, one.data(), w_.get(), a, y_.get(), b,
                                                   how_.get(), by_input, memory, bytes, zero.data(),
                                                   x_.get(), result));
    else
      check_dnn(dnn().cudnnConvolutionBackwardFilter(handle, one.data(), x_.get(), a, y_.get(), b,
                                                     how_.get(), by_filter, memory, bytes,
                                                     zero.data(), w_.get(), result));
  }

private:
  static constexpr auto forward = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
  static constexpr auto by_input = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
  static constexpr auto by_filter = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;

  ir::Layer call_;
  Owned<cudnnTensorStruct> x_ =
      created(dnn().cudnnCreateTensorDescriptor, dnn().cudnnDestroyTensorDescriptor);
  Owned<cudnnTensorStruct> y_ =
      created(dnn().cudnnCreateTensorDescriptor, dnn().cudnnDestroyTensorDescriptor);
  Owned<cudnnFilterStruct> w_ =
      created(dnn().cudnnCreateFilterDescriptor, dnn().cudnnDestroyFilterDescriptor);
  Owned<cudnnConvolutionStruct> how_ =
      created(dnn().cudnnCreateConvolutionDescriptor, dnn().cudnnDestroyConvolutionDescriptor);
};

class Cudnn final : public runtime::Layers {
public:
  explicit Cudnn(const Queue& queue)
      : queue_(queue), handle_(created(dnn().cudnnCreate, dnn().cudnnDestroy)) {
    check_dnn(dnn().cudnnSetStream(handle_.get(), queue.stream()));
  }

  bool has(const ir::Layer& call) override { return workspace_for(call).has_value(); }

  void run(const ir::Layer& call, const void* a, const void* b, void* result,
           runtime::Workspace& workspace) override {
    const int64_t bytes = workspace_for(call).value_or(0);
    void* const memory = bytes > 0 ? workspace.reserve(bytes) : nullptr;
    const runtime::Lock lock; // For the handle.
    const Queue::Entered entered(queue_);
    Described(call).run(handle_.get(), a, b, result, memory, bytes);
  }

private:
  /// Asking takes longer than a small layer.
  std::optional<int64_t> workspace_for(const ir::Layer& call) {
    constexpr std::size_t most_calls = 4096;
    const runtime::Lock lock;
    if (const auto known = workspaces_.find(call); known != workspaces_.end()) return known->second;
    if (workspaces_.size() == most_calls) workspaces_.clear();
    const Queue::Entered entered(queue_);
    return workspaces_[call] = Described(call).workspace_bytes(handle_.get());
  }

  const Queue& queue_;
  Owned<cudnnContext> handle_;
  std::map<ir::Layer, std::optional<int64_t>> workspaces_;
};

} // namespace

std::unique_ptr<runtime::Layers> open_cudnn(const Queue& queue) {
  try {
    dnn();
  } catch (const DeviceError&) {
    return nullptr;
  }
  const Queue::Entered entered(queue);
  return std::make_unique<Cudnn>(queue);
}

} // namespace afx::cuda
