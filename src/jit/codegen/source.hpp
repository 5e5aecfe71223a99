#pragma once

#include "ir/sequence.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

#include <string>

namespace afx::jit {

/// The part of a kernel's source that follows a back end's prelude: one struct, with the arguments,
/// the loads and the arithmetic. The loops around it are the back end's Schedule.
std::string generate_source(const ir::Kernel& kernel, const Target& target);
std::string generate_source(const ir::Sequence& sequence, const Target& target);

} // namespace afx::jit
