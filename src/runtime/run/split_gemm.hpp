#pragma once

// A float product on tensor cores, from three bfloat16 parts of each element.

#include "runtime/backend.hpp"

#include <array>

namespace afx::runtime {

/// The parts cover a multiple of this much of the inner extent, so that their rows are aligned to
/// 16 bytes.
constexpr int split_granule = 8;

/// The greatest magnitude in a matrix, and the least but zero.
struct Magnitudes {
  float greatest;
  float least;
};

/// Whether no part, and no product of parts that matters, leaves the range of normal numbers.
bool can_split(Magnitudes a, Magnitudes b, int64_t inner);

/// Each is dense, with the inner axis the faster.
using Parts = std::array<const std::byte*, 3>;

void multiply_in_parts(Library& library, const ir::Gemm& call, GemmArguments whole, const Parts& a,
                       const Parts& b);

} // namespace afx::runtime
