#pragma once

// The factorizations that have several routes, and the choice between those.

#include "ops/linalg/factorization.hpp"

namespace afx::ops {

struct Qr {
  Value q;
  Value r;
};

/// Without vectors, `u` and `vh` are null.
struct Svd {
  Value u;
  Value s;
  Value vh;
};

/// The routes for a matrix of this shape, or a batch of them.
QrRoute qr_route(const Shape& shape, DType type, Device device);
/// The matrix is not wide.
SvdRoute svd_route(const Shape& shape, DType type, Device device);

/// `a` has the batch of `f`, but need not be its matrix.
Qr qr_of(Factorization& f, Value a, QrRoute route = QrRoute::automatic);
Svd svd_of(Factorization& f, Value a, bool vectors, SvdRoute route = SvdRoute::automatic);

} // namespace afx::ops
