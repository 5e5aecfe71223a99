#pragma once

// The vendor's libraries are loaded on first use: linking them would cost every program 0.13 s and
// 290 MB, and stop it from starting where there is no CUDA.

#include "support/shared_library.hpp"

#include <string>
#include <vector>

namespace afx::cuda {

/// Where to look for `lib<name>.so.<version>`: the loader's path, CUDA_HOME, then the toolkit that
/// afx was built with.
std::vector<std::string> toolkit_library(const std::string& name, int version);

/// Where to look for a file of this name.
std::vector<std::string> toolkit_file(const std::string& file);

} // namespace afx::cuda
