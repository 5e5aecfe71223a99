#pragma once

#include "ops/gather.hpp"

#include <afx/sparse/matrix.hpp>

namespace afx::ops {

using detail::Compressed;

struct Triplets {
  Value rows;
  Value columns;
  Value values;
};

/// In the order in which they are held.
Triplets triplets_of(const Compressed& s);
/// The indices are in range.
Compressed compress(const char* operation, const Triplets& entries, const Shape& shape);
/// The same matrix, held by its own rows.
Compressed untransposed(const Compressed& s);

} // namespace afx::ops
