#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// The program of a trace. Each Statement becomes its operations, with the conversions that
/// promotion implies. `arguments` stand for the trace's extents, and then for its offsets.
Program expand(const Trace& trace, std::span<const SymInt> arguments, runtime::Caution caution);

} // namespace afx::jit
