#pragma once

// The vendor's libraries are loaded on first use: linking them would cost every program 0.13 s and
// 290 MB, and stop it from starting where there is no CUDA.

#include "support/shared_library.hpp"

#include <string>
#include <vector>

namespace afx::cuda {

/// The numbers at the end of a library's file name.
struct FileVersions {
  int in_cuda_12;
  int in_cuda_13;
};

/// Where to look for a library. The CUDA that afx was built with comes first, and then the other,
/// unless the driver is too old for one or AFX_CUDA_VERSION names one.
std::vector<std::string> toolkit_library(const std::string& name, FileVersions versions);

/// Such as 12080 for CUDA 12.8. It loads the driver but does not start it, or throws.
int driver_version();

/// Where to look for a file: the loader's path, CUDA_HOME, then the toolkit that afx was built
/// with.
std::vector<std::string> toolkit_file(const std::string& file);

} // namespace afx::cuda
