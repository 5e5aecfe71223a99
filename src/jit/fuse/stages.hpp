#pragma once

#include "jit/fuse/group.hpp"
#include "jit/target.hpp"

#include <optional>
#include <string>
#include <vector>

namespace afx::jit {

/// One kernel or library call.
struct Stage {
  std::optional<FusionGroup> group;
  int call = none; ///< The library call or the check, if there is no group.
  std::vector<int> inputs = {};
  std::vector<int> outputs = {};
  std::vector<std::string> notes = {};
};

/// Gathers the materialized terms into as few kernels as it can, each with its producers or its
/// siblings, and returns the stages in an order that can run.
std::vector<Stage> form_stages(const Program& program, const Target& target);

} // namespace afx::jit
