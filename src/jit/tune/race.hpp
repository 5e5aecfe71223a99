#pragma once

#include "jit/tune/table.hpp"

#include <functional>

namespace afx::jit {

struct Runner {
  Choice choice;
  std::function<bool()> is_right;
  std::function<double()> seconds;
};

/// The fastest that is right. The first is the default, and stays unless another beats it twice.
Verdict race(const std::vector<Runner>& runners);

} // namespace afx::jit
