#pragma once

#include "jit/tune/table.hpp"

#include <functional>

namespace afx::jit {

struct Runner {
  Choice choice;
  std::function<bool()> is_right;
  /// Per call, over batches that last so long.
  std::function<double(double batch_seconds)> seconds;
};

/// The fastest that is right. The first is the default, and stays unless another beats it in a
/// sprint and then in two long runs.
Verdict race(const std::vector<Runner>& runners);

} // namespace afx::jit
