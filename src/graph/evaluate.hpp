#pragma once

#include "graph/capture.hpp"

#include <span>

namespace afx::graph {

/// See Request.
enum class Manner : std::uint8_t { plain, flush, offload };

/// Starts the work that makes these values stored. It refuses split arrays.
void evaluate(std::span<const Value> values, Manner manner = Manner::plain);
inline void evaluate(const Value& value) { evaluate({&value, 1}); }

/// See own_part().
std::vector<Value> own_parts(std::span<const Value> values);

/// Plans and starts one request. Returns false, having run nothing, if it had to let other threads
/// in to compile: the caller must then look at the graph afresh.
bool try_run(const Request& request);

/// Moves a stored value to a buffer of its own.
void relocate(const Value& x);

/// Frees the underused buffers that are due, by relocating their views.
void compact_buffers();

} // namespace afx::graph
