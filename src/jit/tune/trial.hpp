#pragma once

// Races between the ways to run a product or a kernel, on made-up data. They compile, and so let
// other threads in.

#include "jit/tune/table.hpp"
#include "runtime/context.hpp"

namespace afx::jit {

Verdict race_product(runtime::Context& context, const ProductShape& shape);
/// The kernel reads and writes only where its loops say.
Verdict race_kernel(runtime::Context& context, const Nest& nest);

} // namespace afx::jit
