#include "backends/cpu/blas_threads.hpp"
#include "backends/cpu/fft.hpp"
#include "backends/cpu/host_compiler.hpp"
#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/lapack.hpp"
#include "backends/cpu/link.hpp"
#include "backends/cpu/sort.hpp"
#include "backends/cpu/sparse.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <unistd.h>

namespace afx::cpu {
namespace {

/// A large cache is shared by many cores, or by many virtual machines, so a program can count on
/// no more of it than the default.
runtime::DeviceProfile host_profile() {
  runtime::DeviceProfile profile{.is_synchronous = true};
  if (const int64_t bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0)
    profile.cache_bytes = std::min(profile.cache_bytes, bytes);
  return profile;
}

class CpuBackend : public runtime::Backend {
public:
  const runtime::DeviceProfile& profile() const override { return profile_; }

  std::string model() const override {
    std::ifstream facts("/proc/cpuinfo");
    std::string name = "CPU";
    for (std::string line; name == "CPU" && std::getline(facts, line);)
      if (line.starts_with("model name"))
        name = line.substr(std::min(line.find(':') + 2, line.size()));
    return fmt::format("{}, {} threads", name, thread_count());
  }

  std::vector<std::string> versions() override {
    std::vector<std::string> all{library_->version()};
    if (const runtime::Compiler* found = compiler()) all.push_back(found->version());
    return all;
  }

  std::string description() override {
    const runtime::Compiler* found = compiler();
    return fmt::format("{}, {}", model(),
                       found != nullptr ? "kernels compiled for " + found->architecture()
                                        : "kernels interpreted, since no C++ compiler was found");
  }

  std::byte* allocate(int64_t bytes) override { return cpu::allocate(bytes); }
  void free(std::byte* block) override { std::free(block); }
  std::optional<int64_t> free_bytes() override { return std::nullopt; }
  runtime::Link& link() override { return *link_; }

  void upload(void* to, const void* from, int64_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const void* from, int64_t bytes) override { copy(to, from, bytes); }
  void copy(void* to, const void* from, int64_t bytes) override { std::memcpy(to, from, bytes); }
  void synchronize() override {}

  const runtime::Compiler* compiler() override {
    const std::string& command = detail::options().cxx;
    auto known = compilers_.find(command);
    if (known == compilers_.end())
      known = compilers_.emplace(command, find_compiler(command)).first;
    return known->second.get();
  }

  std::shared_ptr<runtime::Module> load(const std::string& code) override {
    return load_module(code);
  }
  std::shared_ptr<runtime::Module> interpret(const ir::Kernel& kernel) override {
    return make_interpreter(kernel);
  }
  std::shared_ptr<runtime::Module> interpret(const ir::Sequence& sequence) override {
    return make_interpreter(sequence);
  }
  void sort(const ir::Solver& call, void* keys, std::int32_t* origins,
            runtime::Workspace& workspace) override {
    cpu::sort(call, keys, origins, workspace);
  }
  void fft(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace) override {
    cpu::fft(call, input, output, workspace);
  }
  void multiply(const ir::SparseProduct& call, const runtime::SparseArguments& arguments,
                runtime::Workspace& /*workspace*/) override {
    cpu::multiply(call, arguments);
  }
  void multiply(const ir::SparseGemm& call, const runtime::SparseFactors& factors,
                runtime::Workspace& /*workspace*/) override {
    cpu::multiply(call, factors);
  }
  void solve(const ir::SparseSolve& call, const runtime::SparseArrays& matrix, const void* b,
             void* x, runtime::Workspace& /*workspace*/) override {
    cpu::solve(call, matrix, b, x);
  }
  runtime::Library& library() override { return *library_; }

private:
  runtime::DeviceProfile profile_ = host_profile();
  std::map<std::string, std::unique_ptr<runtime::Compiler>> compilers_;
  std::unique_ptr<runtime::Library> library_ = with_managed_threads(open_library());
  std::unique_ptr<runtime::Link> link_ = open_link();
};

} // namespace
} // namespace afx::cpu

std::unique_ptr<afx::runtime::Backend> afx::runtime::open_cpu() {
  return std::make_unique<cpu::CpuBackend>();
}
