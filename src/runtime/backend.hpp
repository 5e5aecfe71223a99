#pragma once

// What a back end provides. It allocates, copies, compiles, launches and calls libraries. Every
// decision is made above it. All but its Link goes to the `work` stream, for which only a download
// or synchronize() waits.

#include "ir/library_calls.hpp"
#include "ir/sequence.hpp"
#include "runtime/device_profile.hpp"
#include "runtime/link.hpp"

#include <afx/core/device.hpp>
#include <afx/core/error.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace afx::runtime {

/// A kernel that is ready to run.
class Module {
public:
  virtual ~Module() = default;
  virtual void launch(const ir::Launch& launch, std::span<std::uint64_t> words) const = 0;
};

/// Turns generated source into machine code. Threads may call it together, without the Lock.
class Compiler {
public:
  virtual ~Compiler() = default;
  /// Names the cache folder.
  virtual std::string architecture() const = 0;
  virtual std::string version() const = 0;
  /// Everything besides the source that the code depends on: version, options and prelude.
  virtual std::string fingerprint() const = 0;
  /// Throws DeviceError with the compiler's log.
  virtual std::string compile(const std::string& source) const = 0;
};

/// Memory for a library call, valid until the work issued so far is done with it.
class Workspace {
public:
  virtual ~Workspace() = default;
  virtual void* reserve(int64_t bytes) = 0;
};

/// A library or the driver could not allocate for itself, outside afx's pools and its limit.
class StarvedLibrary : public OutOfMemory {
public:
  using OutOfMemory::OutOfMemory;
};

/// What ir::Gemm leaves open.
struct GemmArguments {
  Number alpha;
  Number beta;
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  std::byte* c = nullptr;
  const std::byte* bias = nullptr;
};

/// What ir::SparseProduct leaves open.
struct SparseArguments {
  Number alpha;
  const void* offsets = nullptr;
  const void* columns = nullptr;
  const void* values = nullptr;
  const void* dense = nullptr;
  void* result = nullptr;
};

/// Of a matrix in compressed rows.
struct SparseArrays {
  const void* offsets;
  const void* columns;
  const void* values;
};

/// What ir::SparseGemm leaves open.
struct SparseFactors {
  SparseArrays left;
  SparseArrays right;
  const void* offsets; ///< Of the product, once they are known.
  void* result;
};

/// A library of convolution layers.
class Layers {
public:
  virtual ~Layers() = default;
  virtual bool has(const ir::Layer& call) = 0;
  virtual void run(const ir::Layer& call, const void* a, const void* b, void* result,
                   Workspace& workspace) = 0;
};

/// The devices of several processes, which exchange their memory directly.
class Fabric {
public:
  virtual ~Fabric() = default;
  /// `counts` are the elements that each rank gives.
  virtual void run(const ir::Collective& call, std::span<const int> counts, const std::byte* input,
                   std::byte* output) = 0;
};

/// A process among others.
struct Membership {
  int rank;
  int size;
  /// Gives every process the bytes of the first.
  std::function<void(std::span<std::byte>)> share;
};

class Library {
public:
  virtual ~Library() = default;
  /// Of its BLAS.
  virtual std::string version() const = 0;
  /// What its BLAS would like to have for as long as it is in use.
  virtual int64_t workspace_bytes() const { return 0; }
  virtual void use_workspace(std::span<std::byte> /*memory*/) {}
  /// Other ways to make a product whose arrays are aligned to 16 bytes.
  virtual std::vector<ir::Algorithm> algorithms(const ir::Gemm& /*call*/) { return {}; }
  virtual void gemm(const ir::Gemm& call, const GemmArguments& arguments) = 0;
  /// `arrays` are as ir::Routine lists them.
  virtual void solve(const ir::Solver& call, std::span<void* const> arrays,
                     Workspace& workspace) = 0;
  /// Likewise for the whole of a batch, whose items lie so many bytes apart, if it can share them
  /// out among threads.
  virtual bool try_solve_each(const ir::Solver& /*call*/, std::span<void* const> /*arrays*/,
                              std::span<const int64_t> /*strides*/) {
    return false;
  }
};

/// Steps that start together, at less cost than one by one.
class Graph {
public:
  virtual ~Graph() = default;
  virtual void launch() = 0;
};

/// A chain of kernel launches.
class KernelGraph : public Graph {
public:
  /// Appends a launch. The module must outlive the graph's last launch.
  virtual void add(const Module& module, const ir::Launch& launch,
                   std::span<std::uint64_t> words) = 0;
  /// Ends the adding.
  virtual void instantiate() = 0;
  /// Gives the kernel at this position a new shape and arguments. Earlier launches are not
  /// affected.
  virtual void update(int position, const ir::Launch& launch, std::span<std::uint64_t> words) = 0;
};

class Backend {
public:
  virtual ~Backend() = default;

  virtual const DeviceProfile& profile() const = 0;
  /// What devices that perform alike have in common.
  virtual std::string model() const = 0;
  virtual std::string description() = 0;
  /// Of the driver and the libraries. It loads them.
  virtual std::vector<std::string> versions() = 0;

  /// Aligned to 64 bytes at least. Null if there is no room.
  virtual std::byte* allocate(int64_t bytes) = 0;
  virtual void free(std::byte* block) = 0;
  /// Empty if the device has no memory but the host's.
  virtual std::optional<int64_t> free_bytes() = 0;
  /// Drops what its libraries keep from earlier calls, and says whether there was anything.
  /// It is safe while a library is running.
  virtual bool trim() { return false; }
  virtual Link& link() = 0;

  /// These three may be called without the Lock. The host's memory is free once they return.
  virtual void upload(void* to, const void* from, int64_t bytes) = 0;
  virtual void download(void* to, const void* from, int64_t bytes) = 0;
  virtual void synchronize() = 0;
  virtual void copy(void* to, const void* from, int64_t bytes) = 0;

  /// The compiler under this thread's options; null if there is none. It lives for ever.
  virtual const Compiler* compiler() = 0;
  virtual std::shared_ptr<Module> load(const std::string& code) = 0;
  /// Runs a kernel without compiling it; null if the back end cannot.
  virtual std::shared_ptr<Module> interpret(const ir::Kernel& /*kernel*/) { return nullptr; }
  virtual std::shared_ptr<Module> interpret(const ir::Sequence& /*sequence*/) { return nullptr; }

  /// An empty one, if the device has graphs.
  virtual std::unique_ptr<KernelGraph> make_graph() { return nullptr; }
  /// The launches, products and copies that `issue` makes, which do not run. Null if they cannot be
  /// captured. No other thread may use the device meanwhile.
  virtual std::unique_ptr<Graph> capture(const std::function<void()>& /*issue*/) { return nullptr; }

  /// ir::Routine::sort.
  virtual void sort(const ir::Solver& call, void* keys, std::int32_t* origins,
                    Workspace& workspace) = 0;

  virtual void fft(const ir::Fft& call, void* input, void* output, Workspace& workspace) = 0;
  virtual void multiply(const ir::SparseProduct& call, const SparseArguments& arguments,
                        Workspace& workspace) = 0;
  virtual void multiply(const ir::SparseGemm& call, const SparseFactors& factors,
                        Workspace& workspace) = 0;
  virtual void solve(const ir::SparseSolve& call, const SparseArrays& matrix, const void* b,
                     void* x, Workspace& workspace) = 0;
  /// Loaded on first use; null if the device has none.
  virtual Layers* layers() { return nullptr; }

  /// What no other device in the world has; empty if this one cannot be part of a Fabric.
  virtual std::string identity() { return {}; }
  /// All the processes call it together, for devices with distinct identities.
  virtual std::unique_ptr<Fabric> connect(const Membership& /*membership*/) { return nullptr; }

  /// Loaded on first use.
  virtual Library& library() = 0;
};

// Defined by the back ends. The CUDA ones throw a DeviceError that says why there is no such
// device.
std::unique_ptr<Backend> open_cpu();
/// If `imitated` is not 0, the GPU plans and compiles as a card of that older capability would.
std::unique_ptr<Backend> open_cuda(int index, int imitated);
int cuda_device_count();
/// The GPU whose memory this is, if any. It never loads CUDA.
std::optional<int> cuda_device_at(const void* memory);
/// Compiles for a compute capability such as 90, with no GPU needed. It gives a cubin or, for a
/// device newer than NVRTC knows or on request, PTX.
std::unique_ptr<Compiler> cuda_compiler(int capability, bool emits_ptx = false);
/// Nested NVTX ranges on this thread. They cost nothing unless a profiler listens.
void push_range(const char* name);
void pop_range();

} // namespace afx::runtime
