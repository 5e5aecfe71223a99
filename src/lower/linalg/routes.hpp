#pragma once

// The factorizations that have several routes, and the choice between those.

#include "lower/linalg/factorization.hpp"

namespace afx::lower {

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
SvdRoute svd_route(const Shape& shape, DType type, Device device, bool vectors);

/// Whether Householder's reflections are better made as array operations on the whole batch.
bool reflects_together(const Shape& shape, DType type, Device device);

/// `a` has the batch of `f`, but need not be its matrix.
Qr qr_of(Factorization& f, const Value& a, QrRoute route = QrRoute::automatic);
Svd svd_of(Factorization& f, Value a, bool vectors, SvdRoute route = SvdRoute::automatic);
Qr qr_by_householder(Factorization& f, const Value& a);
/// For a finite matrix that is not wide, whose greatest element is near 1. Nothing if it fails.
std::optional<Svd> svd_by_polar(Factorization& f, const Value& a, bool vectors);

/// A^H A. It is in double where that is cheap, which lets a float matrix have a condition number of
/// 1e7 rather than 3e3.
Value gram_of(const Value& a);

} // namespace afx::lower
