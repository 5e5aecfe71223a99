#pragma once

// Whole programs, written as a NumPy user first would. The Python files beside these have them for
// the peers.

#include "harness.hpp"

namespace bench::programs {

using namespace afx;
using Doubles = Array<double>;
using Indices = Array<int64_t>;

/// A program is set up once, at its full size or a small one. Its result does one whole run, and
/// gives a number to compare with the peers'.
using Program = std::function<Doubles()>;

inline constexpr slice whole;
inline constexpr slice inner(1, -1);

/// Uniform noise of variance 1, from a hash that the peers repeat.
inline Floats noise(const Shape& shape, std::uint32_t seed) {
  Array<std::uint32_t> h = arange<std::uint32_t>(shape.elements()) + seed * 0x9E3779B9U;
  h = (h ^ (h >> 16)) * 0x7FEB352DU;
  h = (h ^ (h >> 15)) * 0x846CA68BU;
  return reshape((cast<float>(h >> 8) / 16777216 - 0.5F) * 3.4641016F, shape);
}
inline Doubles noise64(const Shape& shape, std::uint32_t seed) {
  return cast<double>(noise(shape, seed));
}

template <ArrayLike X> Doubles magnitude(const X& x) { return norm(cast<double>(x)); }

template <class T> Array<T> neighbours(const Array<T>& u) {
  constexpr slice before(0, -2);
  constexpr slice after(2, {});
  return u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after);
}

/// An acoustic wave from a point source, with absorbing edges and a row of receivers.
struct Seismic {
  explicit Seismic(bool small);
  /// What the receivers record, and the last wave, for these squares of the velocity.
  std::pair<Floats, Floats> run(const Floats& c2) const;

  Floats velocity;
  Floats wavelet;
};

/// `small_check` is what the peers' version gives at the small size.
Workload workload(std::string id, const std::function<Program(bool is_small)>& make,
                  double small_check);

} // namespace bench::programs
