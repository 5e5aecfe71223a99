#include "backends/cuda/cufft.hpp"

#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <cufftXt.h>

namespace afx::cuda {
namespace {

struct FftApi {
  SharedLibrary library{toolkit_library("cufft", {11, 12})};

  AFX_IMPORT(cufftCreate);
  AFX_IMPORT(cufftDestroy);
  AFX_IMPORT(cufftSetAutoAllocation);
  AFX_IMPORT(cufftSetStream);
  AFX_IMPORT(cufftSetWorkArea);
  AFX_IMPORT(cufftMakePlanMany64);
  AFX_IMPORT(cufftXtExec);
};

const FftApi& fourier() { return runtime::immortal<FftApi>(); }

void check_fft(cufftResult status) {
  // An internal error is what a plan gives when there is room for only some of its tables.
  if (status != CUFFT_SUCCESS)
    fail_in_library("cuFFT", fmt::format("status {}", static_cast<int>(status)),
                    status == CUFFT_ALLOC_FAILED || status == CUFFT_INTERNAL_ERROR);
}

cufftType type_of(const ir::Fft& call) {
  const bool is_single = call.precision == DType::float32;
  if (!call.is_real) return is_single ? CUFFT_C2C : CUFFT_Z2Z;
  if (call.is_inverse) return is_single ? CUFFT_C2R : CUFFT_Z2D;
  return is_single ? CUFFT_R2C : CUFFT_D2Z;
}

/// cuFFT uploads a new plan's tables on the default stream, which afx's streams do not wait for.
void await_tables() {
  // The query fails while the program captures a blocking stream. A wait would spoil that capture.
  CUstreamCaptureStatus capture{};
  if (driver().cuStreamIsCapturing(CU_STREAM_LEGACY, &capture) == CUDA_SUCCESS)
    check(driver().cuStreamSynchronize(CU_STREAM_LEGACY), "prepare a Fourier transform");
}

} // namespace

class Cufft::Plan {
public:
  explicit Plan(const Queue& queue) : queue_(queue) { check_fft(fourier().cufftCreate(&handle_)); }

  ~Plan() {
    try {
      queue_.wait(); // Its tables go with it.
      const Queue::Entered entered(queue_);
      fourier().cufftDestroy(handle_);
    } catch (const Error&) { // The context is gone, and the plan with it.
    }
  }

  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  void make(const ir::Fft& call) {
    using Extents = std::vector<long long>;
    const Shape spectrum = call.spectrum();
    Extents lengths(call.lengths.begin(), call.lengths.begin() + call.rank);
    Extents from = lengths;
    Extents to(spectrum.begin(), spectrum.end());
    if (call.is_inverse) std::swap(from, to);
    // Told of no layout, cuFFT takes the batch to come first.
    const auto layout = [&](Extents& x) { return call.is_interleaved ? x.data() : nullptr; };
    const int64_t stride = call.is_interleaved ? call.batch : 1;
    check_fft(fourier().cufftSetAutoAllocation(handle_, 0));
    check_fft(fourier().cufftMakePlanMany64(handle_, call.rank, lengths.data(), layout(from),
                                            stride, 1, layout(to), stride, 1, type_of(call),
                                            call.batch, &work_bytes_));
    check_fft(fourier().cufftSetStream(handle_, queue_.stream()));
    await_tables();
  }

  void run(void* input, void* output, bool is_inverse, runtime::Workspace& workspace) const {
    if (work_bytes_ > 0)
      check_fft(fourier().cufftSetWorkArea(handle_,
                                           workspace.reserve(static_cast<int64_t>(work_bytes_))));
    check_fft(
        fourier().cufftXtExec(handle_, input, output, is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
  }

private:
  const Queue& queue_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
};

void Cufft::run(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace) {
  const Queue::Entered entered(queue_);
  plan_for(call)->run(input, output, call.is_inverse, workspace);
}

bool Cufft::drop_plans() {
  const bool had_some = !plans_.empty();
  plans_.clear();
  return had_some;
}

std::shared_ptr<Cufft::Plan> Cufft::plan_for(const ir::Fft& call) {
  ir::Fft either_way = call;
  either_way.is_inverse = call.destroys_input();
  const std::string_view key(reinterpret_cast<const char*>(&either_way), sizeof either_way);
  if (const runtime::Lock lock; const auto* known = plans_.find(key)) return *known;

  auto made = std::make_shared<Plan>(queue_);
  made->make(call);
  const runtime::Lock lock;
  return plans_.insert(key, std::move(made));
}

} // namespace afx::cuda
