#include "backends/cuda/toolkit.hpp"

#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <afx/core/error.hpp>

#include <cuda.h>

#include <cstdlib>

namespace afx::cuda {
namespace {

/// All that is asked of a driver before it is known to be new enough for the rest.
struct VersionQuery {
  SharedLibrary library{{"libcuda.so.1"}};

  AFX_IMPORT(cuDriverGetVersion);
};

std::vector<int> usable_majors() {
  if (const char* wanted = std::getenv("AFX_CUDA_VERSION"); wanted != nullptr && *wanted != '\0') {
    const std::string_view major = wanted;
    if (major != "12" && major != "13")
      fail<DeviceError>("AFX_CUDA_VERSION is '{}', and must be 12 or 13", major);
    return {major == "12" ? 12 : 13};
  }
  // Kernels can be compiled into the cache with no driver at all.
  if (SharedLibrary::is_loaded("libcuda.so") && driver_version() < 13000) return {12};
  return CUDA_VERSION < 13000 ? std::vector{12, 13} : std::vector{13, 12};
}

} // namespace

int driver_version() {
  int version = 0;
  runtime::immortal<VersionQuery>().cuDriverGetVersion(&version);
  return version;
}

std::vector<std::string> toolkit_library(const std::string& name, FileVersions versions) {
  std::vector<std::string> candidates;
  for (const int major : usable_majors())
    for (std::string& path : toolkit_file(fmt::format(
             "lib{}.so.{}", name, major == 12 ? versions.in_cuda_12 : versions.in_cuda_13)))
      candidates.push_back(std::move(path));
  return candidates;
}

std::vector<std::string> toolkit_file(const std::string& file) {
  std::vector<std::string> candidates{file};
  if (const char* home = std::getenv("CUDA_HOME"))
    candidates.push_back(fmt::format("{}/lib64/{}", home, file));
  candidates.push_back(AFX_CUDA_LIBRARY_DIR "/" + file);
  return candidates;
}

} // namespace afx::cuda
