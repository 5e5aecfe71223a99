#pragma once

#include "graph/node.hpp"

#include <string>

namespace afx::graph {

/// Starts the logged iterations of a Loop node, whose inputs then become the state after them. It
/// lets other threads in. If it throws, the node still stands for the same results.
void run_iterations(Node& loop);

/// Likewise, and stores the results.
void finish_loop(Node& loop);

/// How the iterations would run, once the inputs are stored.
std::string explain_loop(Node& loop);

} // namespace afx::graph
