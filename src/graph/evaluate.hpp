#pragma once

#include "graph/node.hpp"

#include <span>

namespace afx::graph {

/// See Request.
enum class Manner : std::uint8_t { plain, flush, offload };

/// Starts the work that makes these values stored. It refuses split arrays.
void evaluate(std::span<const Value> values, Manner manner = Manner::plain);
inline void evaluate(const Value& value) { evaluate({&value, 1}); }

/// See own_part().
std::vector<Value> own_parts(std::span<const Value> values);

/// Moves a stored value to a buffer of its own, unless another thread is reading it.
void relocate(const Value& x);

} // namespace afx::graph
