#include "backends/cuda/toolkit.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace afx::cuda {

std::vector<std::string> toolkit_library(const std::string& name, int version) {
  return toolkit_file(fmt::format("lib{}.so.{}", name, version));
}

std::vector<std::string> toolkit_file(const std::string& file) {
  std::vector<std::string> candidates{file};
  if (const char* home = std::getenv("CUDA_HOME"))
    candidates.push_back(fmt::format("{}/lib64/{}", home, file));
  candidates.push_back(AFX_CUDA_LIBRARY_DIR "/" + file);
  return candidates;
}

} // namespace afx::cuda
