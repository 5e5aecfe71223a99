#pragma once

#include "graph/node.hpp"

#include <span>

namespace afx::graph {

/// See Request. The backlog starts work to `flush` or to `trim`, and nobody has asked for that.
enum class Manner : std::uint8_t { plain, flush, trim, offload };

/// Starts the work that makes these values stored. It refuses split arrays.
void evaluate(std::span<const Value> values, Manner manner = Manner::plain);
inline void evaluate(const Value& value) { evaluate({&value, 1}); }

/// Likewise, as a step of another evaluation. The caller holds the Lock.
void compute(std::span<const Value> values, Manner manner = Manner::plain);

/// See own_part().
std::vector<Value> own_parts(std::span<const Value> values);

/// Moves a stored value to a buffer of its own, unless another thread is reading it.
void relocate(const Value& x);

} // namespace afx::graph
