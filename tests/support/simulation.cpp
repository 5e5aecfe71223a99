#include "support/simulation.hpp"

#include "runtime/context.hpp"
#include "runtime/lock.hpp"
#include "support/lazy_streams.hpp"

#include <unistd.h>

#include <cstring>
#include <map>

namespace afx::test {

using runtime::Stream;
using Guard = std::scoped_lock<std::recursive_mutex>;

class Ranges {
public:
  void add(const std::byte* start, int64_t bytes) { ranges_[start] = bytes; }
  int64_t remove(const std::byte* start) { return ranges_.extract(start).mapped(); }

  bool hold(const void* memory, int64_t bytes = 1) const {
    const auto* start = static_cast<const std::byte*>(memory);
    auto range = ranges_.upper_bound(start);
    return range != ranges_.begin() && (--range, start + bytes <= range->first + range->second);
  }

private:
  std::map<const std::byte*, int64_t> ranges_;
};

namespace {

Ranges& pinned() {
  static auto* const all = new Ranges();
  return *all;
}

void poison(std::byte* block, int64_t bytes) { std::memset(block, 0xFF, bytes); }

void require(bool condition, const char* complaint) {
  if (!condition) throw std::logic_error(complaint);
}

} // namespace

class SimulatedBackend : public runtime::Backend, runtime::Link, runtime::Library {
public:
  SimulatedBackend(int64_t bytes, bool has_fast_doubles) : capacity(bytes) {
    profile_.has_fast_doubles = has_fast_doubles;
  }

  const runtime::DeviceProfile& profile() const override { return profile_; }
  std::string model() const override { return "a simulation"; }
  std::string description() override { return model(); }
  // Like some pairs of GPUs, they look as if they could be connected, and then cannot.
  std::string identity() override { return std::to_string(getpid()); }
  std::unique_ptr<runtime::Fabric> connect(const runtime::Membership& /*membership*/) override {
    throw DeviceError("simulated devices have no link between them");
  }
  std::vector<std::string> versions() override { return {}; }
  const runtime::Compiler* compiler() override { return cpu_->compiler(); }
  runtime::Link& link() override { return *this; }
  runtime::Library& library() override { return *this; }

  std::optional<int64_t> free_bytes() override { return capacity - allocated; }

  std::byte* allocate(int64_t bytes) override {
    const Guard guard(LazyStream::mutex());
    if (is_refused() || bytes > capacity - allocated) return nullptr;
    std::byte* block = cpu_->allocate(bytes);
    own_.add(block, bytes);
    most_allocated = std::max(most_allocated, allocated += bytes);
    push(Stream::work, [=] { poison(block, bytes); });
    return block;
  }

  void free(std::byte* block) override {
    const Guard guard(LazyStream::mutex());
    const int64_t bytes = own_.remove(block);
    allocated -= bytes;
    push(Stream::work, [=, this] {
      poison(block, bytes);
      cpu_->free(block);
    });
  }

  void upload(void* to, const void* from, int64_t bytes) override { download(to, from, bytes); }
  void download(void* to, const void* from, int64_t bytes) override {
    push(Stream::work, [=] { std::memcpy(to, from, bytes); });
    synchronize();
  }
  void copy(void* to, const void* from, int64_t bytes) override {
    const Guard guard(LazyStream::mutex());
    require(own_.hold(to, bytes) && own_.hold(from, bytes), "a copy leaves the device");
    push(Stream::work, [=] { std::memcpy(to, from, bytes); });
  }
  void synchronize() override {
    const Guard guard(LazyStream::mutex());
    of(Stream::work).mark().reach();
    if (std::exchange(has_failed_, false)) throw DeviceError("a kernel went astray");
  }

  std::shared_ptr<runtime::Module> load(const std::string& code) override {
    return std::make_shared<LazyModule>(*this, cpu_->load(code));
  }
  std::shared_ptr<runtime::Module> interpret(const ir::Kernel& kernel) override {
    return std::make_shared<LazyModule>(*this, cpu_->interpret(kernel));
  }
  std::shared_ptr<runtime::Module> interpret(const ir::Sequence& sequence) override {
    return std::make_shared<LazyModule>(*this, cpu_->interpret(sequence));
  }

  std::unique_ptr<runtime::KernelGraph> make_graph() override {
    if (refuses_graphs) throw DeviceError("there are no graphs");
    return std::make_unique<LazyGraph>(*this);
  }

  void sort(const ir::Solver& call, void* keys, std::int32_t* origins,
            runtime::Workspace& workspace) override {
    PromptWorkspace prompt(*this, workspace);
    prompt.reserve(1);
    cpu_->sort(call, keys, origins, prompt);
  }
  void fft(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace) override {
    make_tables();
    PromptWorkspace prompt(*this, workspace);
    cpu_->fft(call, input, output, prompt);
  }
  bool trim() override {
    allocated -= kept_tables_;
    return std::exchange(kept_tables_, 0) > 0;
  }
  void multiply(const ir::SparseProduct& call, const runtime::SparseArguments& arguments,
                runtime::Workspace& workspace) override {
    PromptWorkspace(*this, workspace).reserve(1);
    cpu_->multiply(call, arguments, workspace);
  }
  void multiply(const ir::SparseGemm& call, const runtime::SparseFactors& factors,
                runtime::Workspace& workspace) override {
    PromptWorkspace(*this, workspace).reserve(1);
    cpu_->multiply(call, factors, workspace);
  }
  void solve(const ir::SparseSolve& call, const runtime::SparseArrays& matrix, const void* b,
             void* x, runtime::Workspace& workspace) override {
    PromptWorkspace(*this, workspace).reserve(1);
    cpu_->solve(call, matrix, b, x, workspace);
  }

  int64_t capacity;
  int64_t allocated = 0;
  int64_t most_allocated = 0;
  int64_t grants_left = INT64_MAX;
  int64_t refusals_left = 0;
  bool has_refused = false;
  bool breaks_next_kernel = false;
  int64_t products = 0;
  int64_t starved_product = -1;
  int64_t table_bytes = 0;
  int64_t overlapped_transfers = 0;
  bool refuses_graphs = false;
  int64_t updated_kernels = 0;

private:
  void make_tables() {
    const runtime::Lock lock; // Another thread may trim.
    if (table_bytes > capacity - allocated) throw runtime::StarvedLibrary("no room for tables");
    allocated += table_bytes;
    kept_tables_ += table_bytes;
  }

  runtime::DeviceProfile profile_{.cache_bytes = 256 * kibibyte, .has_graphs = true};

  struct LazyModule : runtime::Module {
    LazyModule(SimulatedBackend& owner, std::shared_ptr<Module> loaded)
        : backend(owner), module(std::move(loaded)) {}

    void launch(const ir::Launch& launch, std::span<std::uint64_t> words) const override {
      const Guard guard(LazyStream::mutex());
      backend.has_failed_ = backend.has_failed_ || std::exchange(backend.breaks_next_kernel, false);
      backend.compute(
          [launch, kept = module, copy = std::vector(words.begin(), words.end())]() mutable {
            kept->launch(launch, copy);
          });
    }

    SimulatedBackend& backend;
    std::shared_ptr<Module> module;
  };

  struct LazyGraph : runtime::KernelGraph {
    struct Kernel {
      const runtime::Module* module;
      ir::Launch launch;
      std::vector<std::uint64_t> words;
    };

    explicit LazyGraph(SimulatedBackend& owner) : backend(owner) {}

    void add(const runtime::Module& module, const ir::Launch& launch,
             std::span<std::uint64_t> words) override {
      require(!is_instantiated, "a kernel is added to an instantiated graph");
      kernels.push_back({&module, launch, {words.begin(), words.end()}});
    }
    void instantiate() override { is_instantiated = true; }
    void update(int position, const ir::Launch& launch, std::span<std::uint64_t> words) override {
      require(is_instantiated, "a graph is updated before it is instantiated");
      kernels.at(position).launch = launch;
      kernels.at(position).words.assign(words.begin(), words.end());
      ++backend.updated_kernels;
    }
    void launch() override {
      require(is_instantiated, "a graph is launched before it is instantiated");
      for (Kernel& kernel : kernels) kernel.module->launch(kernel.launch, kernel.words);
    }

    SimulatedBackend& backend;
    std::vector<Kernel> kernels;
    bool is_instantiated = false;
  };

  struct LazyEvent : runtime::Event {
    explicit LazyEvent(SimulatedBackend& owner) : backend(owner) {}

    void record(Stream stream) override {
      const Guard guard(LazyStream::mutex());
      time = backend.cpu_->link().make_event(true);
      backend.push(stream, [stream, kept = time] { kept->record(stream); });
      mark = backend.of(stream).mark();
    }
    void wait() const override {
      const Guard guard(LazyStream::mutex());
      mark.reach();
    }
    double seconds_since(const Event& earlier) const override {
      return time->seconds_since(*static_cast<const LazyEvent&>(earlier).time);
    }

    SimulatedBackend& backend;
    LazyStream::Mark mark;
    std::shared_ptr<Event> time;
  };

  /// For the routines that run at once, after all earlier work.
  struct PromptWorkspace : runtime::Workspace {
    PromptWorkspace(SimulatedBackend& owner, Workspace& lent) : backend(owner), workspace(lent) {}

    void* reserve(int64_t bytes) override {
      void* memory = workspace.reserve(bytes);
      backend.synchronize();
      return memory;
    }

    SimulatedBackend& backend;
    Workspace& workspace;
  };

  std::byte* allocate_pinned(int64_t bytes) override {
    const Guard guard(LazyStream::mutex());
    if (is_refused()) return nullptr;
    std::byte* block = cpu_->allocate(bytes);
    poison(block, bytes);
    pinned().add(block, bytes);
    return block;
  }
  void free_pinned(std::byte* block) override {
    const Guard guard(LazyStream::mutex());
    poison(block, pinned().remove(block));
    cpu_->free(block);
  }
  bool is_pinned(const void* memory) override {
    const Guard guard(LazyStream::mutex());
    return pinned().hold(memory);
  }

  void transfer(Stream stream, const runtime::Rows& rows) override {
    const Guard guard(LazyStream::mutex());
    for (const auto& [start, pitch] :
         {std::pair<const void*, int64_t>(rows.to, rows.to_pitch), {rows.from, rows.from_pitch}}) {
      const int64_t bytes = (rows.count - 1) * pitch + rows.width;
      require(own_.hold(start, bytes) || pinned().hold(start, bytes),
              "a transfer is out of bounds");
      require(rows.count == 1 || pitch >= rows.width, "the rows of a transfer overlap");
    }
    push(stream, [=, this, earlier = last_computed_] {
      if (stream != Stream::work && of(Stream::work).done() < earlier) ++overlapped_transfers;
      cpu_->link().transfer(stream, rows);
    });
  }

  std::unique_ptr<runtime::Event> make_event(bool /*is_timed*/) override {
    return std::make_unique<LazyEvent>(*this);
  }
  void await(Stream stream, const runtime::Event& event) override {
    const Guard guard(LazyStream::mutex());
    push(stream, [mark = static_cast<const LazyEvent&>(event).mark] { mark.reach(); });
  }

  void lead(CudaStream /*stream*/) override { synchronize(); }

  std::string version() const override { return cpu_->library().version(); }
  int64_t workspace_bytes() const override { return 16 * kibibyte; }
  void use_workspace(std::span<std::byte> memory) override { workspace_ = memory; }

  void gemm(const ir::Gemm& call, const runtime::GemmArguments& x) override {
    const Guard guard(LazyStream::mutex());
    require(own_.hold(x.a) && own_.hold(x.b) && own_.hold(x.c), "a product leaves the device");
    require(own_.hold(workspace_.data(), std::ssize(workspace_)), "a product has no workspace");
    if (products++ == starved_product) throw OutOfMemory("there is no room for the library");
    compute([=, this, used = workspace_] {
      poison(used.data(), std::ssize(used));
      cpu_->library().gemm(call, x);
    });
  }

  void solve(const ir::Solver& call, std::span<void* const> arrays,
             runtime::Workspace& workspace) override {
    PromptWorkspace(*this, workspace).reserve(int64_t{8} * call.m * call.n);
    const Guard guard(LazyStream::mutex());
    for (const void* array : arrays) require(own_.hold(array), "a solver leaves the device");
    cpu_->library().solve(call, arrays, workspace);
  }

  LazyStream& of(Stream stream) { return streams_[static_cast<int>(stream)]; }

  void push(Stream stream, std::function<void()> work) {
    const Guard guard(LazyStream::mutex());
    of(stream).push(std::move(work));
    if (chance_() % 16 == 0) eager_ = chance_() % (runtime::stream_count + 1);
    if (eager_ == static_cast<unsigned>(stream)) of(stream).mark().reach();
  }

  void compute(std::function<void()> work) {
    const Guard guard(LazyStream::mutex());
    push(Stream::work, std::move(work));
    last_computed_ = of(Stream::work).mark().count;
  }

  bool is_refused() {
    const bool refuses = grants_left-- <= 0 && refusals_left-- > 0;
    has_refused = has_refused || refuses;
    return refuses;
  }

  std::unique_ptr<Backend> cpu_ = runtime::open_cpu();
  std::array<LazyStream, runtime::stream_count> streams_;
  std::mt19937 chance_{1};
  unsigned eager_ = 0; ///< For a while, this stream runs at once. There may be no such stream.
  Ranges own_;
  std::span<std::byte> workspace_;
  int64_t last_computed_ = 0;
  int64_t kept_tables_ = 0;
  bool has_failed_ = false;
};

Simulation::Simulation(int64_t limit, bool has_fast_doubles)
    : backend_(new SimulatedBackend(ceil_div(limit, 9) * 10, has_fast_doubles)),
      device_(runtime::adopt(std::unique_ptr<runtime::Backend>(backend_))) {}

Simulation::~Simulation() { trim_memory(); }

void Simulation::refuse_after(int64_t allocations, int64_t refusals) {
  backend_->grants_left = allocations;
  backend_->refusals_left = refusals;
}

bool Simulation::stop_refusing() {
  backend_->refusals_left = 0;
  return std::exchange(backend_->has_refused, false);
}

void Simulation::lose(int64_t bytes) { backend_->capacity -= bytes; }
void Simulation::starve_product(int64_t count) { backend_->starved_product = count; }
void Simulation::keep_tables(int64_t bytes) { backend_->table_bytes = bytes; }
void Simulation::break_next_kernel() { backend_->breaks_next_kernel = true; }
void Simulation::refuse_graphs() { backend_->refuses_graphs = true; }
int64_t Simulation::updated_kernels() const { return backend_->updated_kernels; }
int64_t Simulation::allocated_bytes() const { return backend_->allocated; }
int64_t Simulation::most_allocated_bytes() const { return backend_->most_allocated; }
int64_t Simulation::products() const { return backend_->products; }
int64_t Simulation::overlapped_transfers() const { return backend_->overlapped_transfers; }

} // namespace afx::test
