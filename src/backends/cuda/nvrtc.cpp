#include "backends/cuda/toolkit.hpp"
#include "runtime/backend.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nvrtc.h>

#include <algorithm>

namespace afx::cuda {

/// The text of the prelude and of kernel/, embedded by the build.
extern const char* const prelude_text;

namespace {

struct Nvrtc {
  SharedLibrary library{toolkit_library("nvrtc", {12, 13})};

  AFX_IMPORT(nvrtcVersion);
  AFX_IMPORT(nvrtcGetErrorString);
  AFX_IMPORT(nvrtcGetNumSupportedArchs);
  AFX_IMPORT(nvrtcGetSupportedArchs);
  AFX_IMPORT(nvrtcCreateProgram);
  AFX_IMPORT(nvrtcDestroyProgram);
  AFX_IMPORT(nvrtcCompileProgram);
  AFX_IMPORT(nvrtcGetProgramLogSize);
  AFX_IMPORT(nvrtcGetProgramLog);
  AFX_IMPORT(nvrtcGetCUBINSize);
  AFX_IMPORT(nvrtcGetCUBIN);
  AFX_IMPORT(nvrtcGetPTXSize);
  AFX_IMPORT(nvrtcGetPTX);

  /// NVRTC loads this by name, which fails if the toolkit is not on the loader's path.
  SharedLibrary builtins{toolkit_file(fmt::format("libnvrtc-builtins.so.{}", version()))};

  /// The major and the minor one.
  std::pair<int, int> release() const {
    std::pair<int, int> numbers;
    nvrtcVersion(&numbers.first, &numbers.second);
    return numbers;
  }
  std::string version() const { return fmt::format("{}.{}", release().first, release().second); }
};

const Nvrtc& nvrtc() { return runtime::immortal<Nvrtc>(); }

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS)
    fail<DeviceError>("NVRTC failed: {}", nvrtc().nvrtcGetErrorString(status));
}

class Program {
public:
  explicit Program(const std::string& source) {
    check(nvrtc().nvrtcCreateProgram(&program_, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  }
  ~Program() { nvrtc().nvrtcDestroyProgram(&program_); }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  nvrtcProgram get() const { return program_; }

  template <class Size, class Get> std::string fetch(Size size_of, Get get) const {
    std::size_t size = 0;
    check(size_of(program_, &size));
    std::string bytes(size, '\0');
    check(get(program_, bytes.data()));
    return bytes;
  }

private:
  nvrtcProgram program_ = nullptr;
};

/// The newest architecture that NVRTC knows and that is not newer than `capability`.
int nearest_known(int capability) {
  int count = 0;
  check(nvrtc().nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(nvrtc().nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [&](int candidate) { return candidate > capability; });
  constexpr int oldest = 75;
  if (known.empty() || capability < oldest)
    fail<DeviceError>("sm_{} is too old: afx needs sm_{} or later", capability, oldest);
  return *std::max_element(known.begin(), known.end());
}

class NvrtcCompiler : public runtime::Compiler {
public:
  NvrtcCompiler(int capability, bool emits_ptx) {
    const int known = nearest_known(capability);
    emits_ptx_ = emits_ptx || known != capability;
    architecture_ = fmt::format("{}_{}", emits_ptx_ ? "compute" : "sm", known);
    version_ = "NVRTC " + nvrtc().version();
    // Only sm_90a has Hopper's fastest matrix instructions.
    const char* variant = capability == 90 && !emits_ptx_ ? "a" : "";
    // Contraction into FMA would make a result depend on what it is fused with.
    options_ = {"--gpu-architecture=" + architecture_ + variant, "--std=c++17", "--fmad=false",
                "--device-as-default-execution-space", "--minimal"};
    // NVRTC's own cache would start the driver, and it would raise the process's stack limit.
    if (nvrtc().release() >= std::pair(12, 9)) options_.emplace_back("--no-cache");
    options_.emplace_back("--modify-stack-limit=false");
    fingerprint_ =
        runtime::digest(fmt::format("{} {} {}", version_, fmt::join(options_, " "), prelude_text));
  }

  std::string architecture() const override { return architecture_; }
  std::string version() const override { return version_; }
  std::string fingerprint() const override { return fingerprint_; }

  std::string compile(const std::string& source) const override {
    std::vector<const char*> options;
    options.reserve(options_.size());
    for (const std::string& option : options_) options.push_back(option.c_str());

    const Nvrtc& api = nvrtc();
    const Program program(prelude_text + source);
    if (api.nvrtcCompileProgram(program.get(), count_of(options), options.data()) != NVRTC_SUCCESS)
      fail<DeviceError>("NVRTC could not compile a kernel\n{}",
                        program.fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog));
    return emits_ptx_ ? program.fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX)
                      : program.fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
  }

private:
  bool emits_ptx_;
  std::string architecture_;
  std::string version_;
  std::vector<std::string> options_;
  std::string fingerprint_;
};

} // namespace
} // namespace afx::cuda

std::unique_ptr<afx::runtime::Compiler> afx::runtime::cuda_compiler(int capability,
                                                                    bool emits_ptx) {
  return std::make_unique<cuda::NvrtcCompiler>(capability, emits_ptx);
}
