#pragma once

// How each composite operation is made of primitives. A route may depend on the shapes, the types
// and the device, and one that checks itself on the data.

#include "graph/composite.hpp"
#include "ops/compose.hpp"

namespace afx::lower {

using namespace ops;
using graph::Inputs;

Value route(const composite::Matmul& call, const Inputs& inputs);

Value route(const composite::Accumulate& call, const Inputs& inputs);
Value route(const composite::Recurrence& call, const Inputs& inputs);
Value route(const composite::Layer& call, const Inputs& inputs);
Value route(const composite::Totals& call, const Inputs& inputs);
Value route(const composite::ScatterAdd& call, const Inputs& inputs);
Value route(const composite::LastMentions& call, const Inputs& inputs);
Value route(const composite::Sort& call, const Inputs& inputs);
Value route(const composite::Greatest& call, const Inputs& inputs);
std::vector<Value> route(const composite::Ranked& call, const Inputs& inputs);
Value route(const composite::Fourier& call, const Inputs& inputs);
Value route(const composite::Convolve& call, const Inputs& inputs);
std::vector<Value> route(const composite::Factorize& call, const Inputs& inputs);

} // namespace afx::lower
