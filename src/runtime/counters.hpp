#pragma once

#include <afx/core/stats.hpp>

namespace afx::runtime {

/// The live statistics. The caller holds the Lock.
Stats& counters();

} // namespace afx::runtime
