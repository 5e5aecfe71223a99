#include "backends/cpu/host_compiler.hpp"
#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/lapack.hpp"
#include "backends/cpu/sort.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>

namespace afx::cpu {
namespace {

class CpuBackend : public runtime::Backend {
public:
  runtime::Target target() const override { return {}; }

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

  std::byte* allocate(int64_t bytes) override {
    constexpr int64_t huge_page = 2 * mebibyte;
    const bool is_large = bytes >= 2 * huge_page;
    void* block = nullptr;
    if (posix_memalign(&block, is_large ? huge_page : 64, bytes) != 0) return nullptr;
    if (is_large) madvise(block, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(block);
  }

  void free(std::byte* block) override { std::free(block); }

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
  void sort(const ir::Solver& call, void* keys, std::int32_t* origins,
            runtime::Workspace& workspace) override {
    cpu::sort(call, keys, origins, workspace);
  }
  runtime::Library& library() override { return *library_; }

private:
  std::map<std::string, std::unique_ptr<runtime::Compiler>> compilers_;
  std::unique_ptr<runtime::Library> library_ = open_library();
};

} // namespace
} // namespace afx::cpu

std::unique_ptr<afx::runtime::Backend> afx::runtime::open_cpu() {
  return std::make_unique<cpu::CpuBackend>();
}
