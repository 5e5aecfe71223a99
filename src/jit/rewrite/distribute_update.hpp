#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// distribute-update    C + s * (A * B - D * E)  ->  (C + s * (A * B)) - s * (D * E)
///
/// where that is a result, so that both products accumulate into C and no kernel adds them.
void distribute_updates(Program& program);

} // namespace afx::jit
