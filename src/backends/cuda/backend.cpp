#include "backends/cuda/cublas.hpp"
#include "backends/cuda/cublaslt.hpp"
#include "backends/cuda/cudnn.hpp"
#include "backends/cuda/cufft.hpp"
#include "backends/cuda/cusolver.hpp"
#include "backends/cuda/cusparse.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/cuda/launch.hpp"
#include "backends/cuda/link.hpp"
#include "backends/cuda/nccl.hpp"
#include "backends/cuda/sort.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/lock.hpp"
#include "runtime/memory/upload_ring.hpp"
#include "support/text.hpp"

#include <unistd.h>

#include <array>
#include <bit>
#include <climits>
#include <optional>

namespace afx::cuda {
namespace {

class CudaLibrary : public runtime::Library {
public:
  explicit CudaLibrary(const Queue& queue) : queue_(queue), blas_(queue), light_(queue) {}

  /// What cuBLAS asks for on Hopper.
  int64_t workspace_bytes() const override { return 32 * mebibyte; }
  void use_workspace(std::span<std::byte> memory) override {
    blas_.use_workspace(memory);
    light_.use_workspace(memory);
  }

  void gemm(const ir::Gemm& call, const runtime::GemmArguments& arguments) override {
    if (!light_.try_gemm(call, arguments)) blas_.gemm(call, arguments);
  }

  std::string version() const override { return CublasLt::version(); }
  std::vector<ir::Algorithm> algorithms(const ir::Gemm& call) override {
    return light_.algorithms(call);
  }

  void solve(const ir::Solver& call, std::span<void* const> arrays,
             runtime::Workspace& workspace) override {
    if (Cublas::has(call)) return blas_.solve(call, arrays);
    if (!solver_) solver_.emplace(queue_);
    solver_->solve(call, arrays, workspace);
  }

private:
  const Queue& queue_;
  Cublas blas_;
  CublasLt light_;
  std::optional<Cusolver> solver_;
};

int capability_of(const Queue& queue) {
  return 10 * queue.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         queue.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

runtime::DeviceProfile profile_of(const Queue& queue) {
  const runtime::DeviceProfile typical = runtime::nominal_gpu(capability_of(queue));
  return {.is_gpu = true,
          .multiprocessors = queue.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .warp_size = queue.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
          // Every GPU that has clusters has them of 8 blocks.
          .cluster_blocks = queue.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0 ? 8 : 1,
          .registers = queue.attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          .threads_per_multiprocessor =
              queue.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .shared_bytes = queue.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
          .most_shared_bytes =
              queue.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .cache_bytes = queue.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .has_fast_doubles =
              queue.attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) <= 4,
          .has_tensor_cores = typical.has_tensor_cores,
          .tensor_speedup = typical.tensor_speedup,
          .has_warp_groups = typical.has_warp_groups,
          .has_graphs = true};
}

class CudaBackend : public runtime::Backend {
public:
  CudaBackend(int index, int imitated)
      : queue_(index), compiler_(runtime::cuda_compiler(
                           imitated != 0 ? imitated : capability_of(queue_), imitated != 0)),
        profile_(imitated != 0 ? runtime::nominal_gpu(imitated) : profile_of(queue_)),
        link_(queue_) {
    const Queue::Entered entered(queue_);
    // A stream-ordered pool of afx's own: allocating and freeing never wait for the GPU.
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, queue_.device()};
    check(driver().cuMemPoolCreate(&memory_, &properties), "create a memory pool");
    tickets_ = CudaBackend::allocate(ir::max_split_blocks * sizeof(std::uint32_t));
    check(driver().cuMemsetD32Async(device_address(tickets_), 0, ir::max_split_blocks,
                                    queue_.stream()),
          "clear memory");
  }

  const runtime::DeviceProfile& profile() const override { return profile_; }

  std::string model() const override {
    std::array<char, 256> name{};
    check(driver().cuDeviceGetName(name.data(), name.size(), queue_.device()), "name the device");
    return name.data();
  }

  std::string description() override {
    std::size_t bytes = 0;
    check(driver().cuDeviceTotalMem(&bytes, queue_.device()), "size the device");
    return fmt::format("{}, {}, {}", model(), compiler_->architecture(),
                       bytes_text(static_cast<int64_t>(bytes)));
  }

  std::vector<std::string> versions() override {
    int version = 0;
    check(driver().cuDriverGetVersion(&version), "name the driver");
    return {fmt::format("a driver for CUDA {}.{}", version / 1000, version % 1000 / 10),
            compiler_->version(), CublasLt::version(), Cusolver::version()};
  }

  std::byte* allocate(int64_t bytes) override {
    const Queue::Entered entered(queue_);
    CUdeviceptr block = 0;
    const CUresult status =
        driver().cuMemAllocFromPoolAsync(&block, bytes, memory_, queue_.stream());
    if (status == CUDA_ERROR_OUT_OF_MEMORY) {
      queue_.wait(); // Completes the queued frees, for the caller's next try.
      return nullptr;
    }
    check(status, "allocate");
    return std::bit_cast<std::byte*>(block);
  }

  void free(std::byte* block) override {
    const Queue::Entered entered(queue_);
    check(driver().cuMemFreeAsync(device_address(block), queue_.stream()), "free memory");
  }

  std::optional<int64_t> free_bytes() override {
    const Queue::Entered entered(queue_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(driver().cuMemGetInfo(&free, &total), "measure the free memory");
    return static_cast<int64_t>(free);
  }

  bool trim() override { return fft_.drop_plans(); }

  runtime::Link& link() override { return link_; }

  void upload(void* to, const void* from, int64_t bytes) override {
    const Queue::Entered entered(queue_);
    if (uploads_.try_upload(to, from, bytes)) return;
    check(driver().cuMemcpyHtoDAsync(device_address(to), from, bytes, queue_.stream()),
          "copy to the device");
    queue_.wait();
  }

  void download(void* to, const void* from, int64_t bytes) override {
    const Queue::Entered entered(queue_);
    check(driver().cuMemcpyDtoHAsync(to, device_address(from), bytes, queue_.stream()),
          "copy to the host");
    queue_.wait();
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    const Queue::Entered entered(queue_);
    check(driver().cuMemcpyDtoDAsync(device_address(to), device_address(from), bytes,
                                     queue_.stream()),
          "copy");
  }

  void synchronize() override { queue_.wait(); }

  const runtime::Compiler* compiler() override { return compiler_.get(); }

  std::shared_ptr<runtime::Module> load(const std::string& code) override {
    return load_module(queue_, code, tickets_);
  }

  std::unique_ptr<runtime::KernelGraph> make_graph() override { return make_kernel_graph(queue_); }

  std::unique_ptr<runtime::Graph> capture(const std::function<void()>& issue) override {
    return capture_graph(queue_, issue);
  }

  void sort(const ir::Solver& call, void* keys, std::int32_t* origins,
            runtime::Workspace& workspace) override {
    if (driver_version() / 1000 < CUDA_VERSION / 1000)
      fail<DeviceError>("sorting needs a driver for CUDA {0}, since afx was built with CUDA {0}; "
                        "a build with CUDA 12 sorts under either",
                        CUDA_VERSION / 1000);
    const Queue::Entered entered(queue_);
    const char* failure = sort_lines({keys, size_of(call.type),
                                      call.key_bits > 0 ? call.key_bits : 8 * size_of(call.type),
                                      origins, call.m, call.n, queue_.stream(),
                                      [&](int64_t bytes) { return workspace.reserve(bytes); }});
    if (failure != nullptr) fail_in_library("CUB", failure);
  }

  void fft(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace) override {
    fft_.run(call, input, output, workspace);
  }

  void multiply(const ir::SparseProduct& call, const runtime::SparseArguments& arguments,
                runtime::Workspace& workspace) override {
    cusparse().multiply(call, arguments, workspace);
  }
  void multiply(const ir::SparseGemm& call, const runtime::SparseFactors& factors,
                runtime::Workspace& workspace) override {
    cusparse().multiply(call, factors, workspace);
  }
  void solve(const ir::SparseSolve& call, const runtime::SparseArrays& matrix, const void* b,
             void* x, runtime::Workspace& workspace) override {
    cusparse().solve(call, matrix, b, x, workspace);
  }

  runtime::Layers* layers() override {
    const runtime::Lock lock;
    if (!layers_) layers_ = open_cudnn(queue_);
    return layers_->get();
  }

  std::string identity() override {
    if (!has_nccl()) return {};
    // As NCCL tells devices apart. Two MIG slices of one card have their own UUIDs, but one bus ID.
    std::array<char, HOST_NAME_MAX + 1> host{};
    std::array<char, 32> bus{};
    gethostname(host.data(), HOST_NAME_MAX);
    check(driver().cuDeviceGetPCIBusId(bus.data(), bus.size(), queue_.device()),
          "identify the device");
    return fmt::format("{} {}", host.data(), bus.data());
  }

  std::unique_ptr<runtime::Fabric> connect(const runtime::Membership& membership) override {
    const runtime::SignalBlock block; // NCCL starts threads.
    return connect_by_nccl(queue_, membership);
  }

  runtime::Library& library() override {
    if (!library_) library_.emplace(queue_);
    return *library_;
  }

private:
  Cusparse& cusparse() { return sparse_ ? *sparse_ : sparse_.emplace(queue_); }

  Queue queue_;
  std::unique_ptr<runtime::Compiler> compiler_;
  runtime::DeviceProfile profile_;
  CudaLink link_;
  runtime::UploadRing uploads_{link_};
  CUmemoryPool memory_ = nullptr; ///< Like the back end, it lasts as long as the process.
  void* tickets_ = nullptr;
  std::optional<CudaLibrary> library_;
  Cufft fft_{queue_};
  std::optional<Cusparse> sparse_;
  std::optional<std::unique_ptr<runtime::Layers>> layers_; ///< Once it has been looked for.
};

} // namespace
} // namespace afx::cuda

std::unique_ptr<afx::runtime::Backend> afx::runtime::open_cuda(int index, int imitated) {
  return std::make_unique<cuda::CudaBackend>(index, imitated);
}
