#pragma once

// Reading values together with the statuses of their checks, so that the host waits once.

#include "graph/node.hpp"

namespace afx::graph {

/// Evaluates a value and reads its statuses. Of its checks, only the first that failed remains.
void settle_checks(const Value& x);

} // namespace afx::graph
