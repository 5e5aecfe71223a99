#include "backends/cuda/launch.hpp"

#include <afx/core/error.hpp>

#include <atomic>
#include <exception>
#include <vector>

namespace afx::cuda {
namespace {

class CudaModule : public runtime::Module {
public:
  CudaModule(const Queue& queue, const std::string& code, void* tickets)
      : queue_(queue), tickets_(tickets) {
    const Queue::Entered entered(queue_);
    check(driver().cuModuleLoadData(&module_, code.c_str()), "load a kernel");
    check(driver().cuModuleGetFunction(&function_, module_, "afx_kernel"), "find a kernel");
    int compiled_for = 0;
    check(driver().cuFuncGetAttribute(&compiled_for, CU_FUNC_ATTRIBUTE_PTX_VERSION, function_),
          "describe a kernel");
    awaits_earlier_work_ = compiled_for >= 90;
  }

  ~CudaModule() override {
    try {
      queue_.wait();
      const Queue::Entered entered(queue_);
      driver().cuModuleUnload(module_);
    } catch (const Error&) { // The context is gone, and the module with it.
    }
  }

  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;

  void launch(const ir::Launch& launch, std::span<std::uint64_t> words) const override {
    void* arguments = completed(words);
    CUlaunchAttribute attribute{};
    const CUDA_KERNEL_NODE_PARAMS call = described(launch);
    CUlaunchConfig shape{call.gridDimX,       call.gridDimY,
                         call.gridDimZ,       call.blockDimX,
                         call.blockDimY,      call.blockDimZ,
                         call.sharedMemBytes, queue_.stream(),
                         &attribute,          try_fill(attribute, launch) ? 1U : 0U};
    const Queue::Entered entered(queue_);
    CUresult status = driver().cuLaunchKernelEx(&shape, function_, &arguments, nullptr);
    // A process may have only a share of the multiprocessors, and a loop runs on any number.
    while (status == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE && (shape.gridDimX /= 2) > 0)
      status = driver().cuLaunchKernelEx(&shape, function_, &arguments, nullptr);
    check(status, "launch a kernel");
  }

  /// A launch, but for its arguments.
  CUDA_KERNEL_NODE_PARAMS described(const ir::Launch& launch) const {
    if (launch.shared_bytes > allowed_shared_bytes_) allow_shared_bytes(launch.shared_bytes);
    CUDA_KERNEL_NODE_PARAMS call{};
    call.sharedMemBytes = static_cast<unsigned>(launch.shared_bytes);
    call.func = function_;
    call.gridDimX = static_cast<unsigned>(launch.grid_x);
    call.gridDimY = static_cast<unsigned>(launch.splits);
    call.blockDimX = static_cast<unsigned>(launch.block_x);
    call.blockDimY = static_cast<unsigned>(launch.block_y);
    call.gridDimZ = call.blockDimZ = 1;
    return call;
  }

  /// The kernel's one parameter: the words, with the back end's own filled in.
  void* completed(std::span<std::uint64_t> words) const {
    words[ir::ArgumentLayout::tickets] = device_address(tickets_);
    return words.data();
  }

  bool awaits_earlier_work() const { return awaits_earlier_work_; }

private:
  void allow_shared_bytes(int bytes) const {
    const Queue::Entered entered(queue_);
    check(driver().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      bytes),
          "give a kernel its shared memory");
    allowed_shared_bytes_ = bytes;
  }

  /// The driver starts blocks that wait for each other only when all of them can run, so they never
  /// hang behind other work.
  bool try_fill(CUlaunchAttribute& attribute, const ir::Launch& launch) const {
    if (!launch.barrier) {
      attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      attribute.value.programmaticStreamSerializationAllowed = 1;
      return awaits_earlier_work_;
    }
    if (launch.barrier == prelude::Barrier::cluster) {
      attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
      attribute.value.clusterDim = {static_cast<unsigned>(launch.grid_x), 1, 1};
      return true;
    }
    attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attribute.value.cooperative = 1;
    return launch.barrier == prelude::Barrier::grid;
  }

  const Queue& queue_;
  void* tickets_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  bool awaits_earlier_work_ = false; ///< By itself, so that it may start early.
  mutable std::atomic<int> allowed_shared_bytes_ = 0;
};

/// Built node by node. The driver copies a kernel's arguments when it is given them.
class CudaGraph : public runtime::KernelGraph {
public:
  explicit CudaGraph(const Queue& queue) : queue_(queue) {
    const Queue::Entered entered(queue_);
    CUgraph made = nullptr;
    check(driver().cuGraphCreate(&made, 0), "create a graph");
    graph_.reset(made);
  }

  void add(const runtime::Module& module, const ir::Launch& launch,
           std::span<std::uint64_t> words) override {
    const Queue::Entered entered(queue_);
    Kernel kernel{static_cast<const CudaModule*>(&module), launch};
    void* arguments = kernel.module->completed(words);
    const CUDA_KERNEL_NODE_PARAMS call = kernel.called_with(&arguments);
    check(driver().cuGraphAddKernelNode(&kernel.node, graph_.get(), nullptr, 0, &call),
          "add a kernel to a graph");
    if (!kernels_.empty()) {
      CUgraphEdgeData edge{};
      if (kernel.module->awaits_earlier_work()) { // Programmatic dependent launch.
        edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
        edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
      }
      check(driver().cuGraphAddDependencies_v2(graph_.get(), &kernels_.back().node, &kernel.node,
                                               &edge, 1),
            "order the kernels of a graph");
    }
    kernels_.push_back(kernel);
  }

  void instantiate() override {
    const Queue::Entered entered(queue_);
    CUgraphExec made = nullptr;
    check(driver().cuGraphInstantiateWithFlags(&made, graph_.get(), 0), "instantiate a graph");
    instance_.reset(made);
  }

  void update(int position, const ir::Launch& launch, std::span<std::uint64_t> words) override {
    const Queue::Entered entered(queue_);
    Kernel& kernel = kernels_[position];
    kernel.launch = launch;
    void* arguments = kernel.module->completed(words);
    const CUDA_KERNEL_NODE_PARAMS call = kernel.called_with(&arguments);
    check(driver().cuGraphExecKernelNodeSetParams(instance_.get(), kernel.node, &call),
          "update a graph");
  }

  void launch() override {
    const Queue::Entered entered(queue_);
    check(driver().cuGraphLaunch(instance_.get(), queue_.stream()), "launch a graph");
  }

private:
  struct Kernel {
    const CudaModule* module;
    ir::Launch launch;
    CUgraphNode node = nullptr;

    CUDA_KERNEL_NODE_PARAMS called_with(void** arguments) const {
      CUDA_KERNEL_NODE_PARAMS call = module->described(launch);
      call.kernelParams = arguments;
      return call;
    }
  };

  const Queue& queue_;
  std::vector<Kernel> kernels_;
  std::unique_ptr<CUgraph_st, Queue::Destroy> graph_; ///< Updates name its nodes.
  std::unique_ptr<CUgraphExec_st, Queue::Destroy> instance_;
};

class CapturedGraph : public runtime::Graph {
public:
  CapturedGraph(const Queue& queue, const std::function<void()>& issue) : queue_(queue) {
    const Queue::Entered entered(queue_);
    check(driver().cuStreamBeginCapture(queue_.stream(), CU_STREAM_CAPTURE_MODE_RELAXED),
          "begin a capture");
    std::exception_ptr failure;
    try {
      issue();
    } catch (...) {
      failure = std::current_exception();
    }
    CUgraph captured = nullptr;
    const CUresult status = driver().cuStreamEndCapture(queue_.stream(), &captured);
    const std::unique_ptr<CUgraph_st, Queue::Destroy> graph(captured);
    if (failure) std::rethrow_exception(failure);
    check(status, "capture a graph");

    CUgraphExec made = nullptr;
    check(driver().cuGraphInstantiateWithFlags(&made, captured, 0), "instantiate a graph");
    instance_.reset(made);
  }

  void launch() override {
    const Queue::Entered entered(queue_);
    check(driver().cuGraphLaunch(instance_.get(), queue_.stream()), "launch a graph");
  }

private:
  const Queue& queue_;
  std::unique_ptr<CUgraphExec_st, Queue::Destroy> instance_;
};

} // namespace

std::shared_ptr<runtime::Module> load_module(const Queue& queue, const std::string& code,
                                             void* tickets) {
  return std::make_shared<CudaModule>(queue, code, tickets);
}

std::unique_ptr<runtime::KernelGraph> make_kernel_graph(const Queue& queue) {
  return std::make_unique<CudaGraph>(queue);
}

std::unique_ptr<runtime::Graph> capture_graph(const Queue& queue,
                                              const std::function<void()>& issue) try {
  return std::make_unique<CapturedGraph>(queue, issue);
} catch (const Error&) { // If it matters, the steps throw it again when they run singly.
  return nullptr;
}

} // namespace afx::cuda
