#pragma once

#include "runtime/backend.hpp"

#include <memory>

namespace afx::cpu {

/// Runs a kernel with no compiler: value by value, over blocks of points that stay in the cache.
std::shared_ptr<runtime::Module> make_interpreter(const ir::Kernel& kernel);
std::shared_ptr<runtime::Module> make_interpreter(const ir::Sequence& sequence);

} // namespace afx::cpu
