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
/// Of arrays that are in order already.
Compressed assembled(const Shape& shape, Value offsets, Value columns, Value values);
/// The indices are in range.
Compressed compress(const char* operation, const Triplets& entries, const Shape& shape);
/// The same matrix, held by its own rows.
Compressed untransposed(const Compressed& s);

} // namespace afx::ops
