#include "ops/linalg/routes.hpp"

namespace afx::ops {
namespace {

/// A fast route, and the matrices that it is for.
template <class Route> struct Rule {
  bool on_gpu;
  int64_t least_aspect;  ///< Rows over columns.
  int64_t least_columns; ///< With fewer, a CPU's Householder QR is the faster.
  int64_t least_bytes;   ///< Below this, its extra steps and its wait cost more than it saves.
  Route route;

  bool fits(const Shape& shape, DType type, Device device) const {
    return on_gpu != device.is_cpu() && rows_of(shape) >= least_aspect * columns_of(shape) &&
           columns_of(shape) >= least_columns && shape.elements() * size_of(type) >= least_bytes;
  }
};

// The first rule that fits wins. Batches, and matrices that fit none, take the robust route.
// clang-format off
constexpr std::array<Rule<QrRoute>, 3> qr_rules{{
  // GPU  aspect  columns  bytes
  {false, 4,      128,     0,             QrRoute::cholesky},
  {false, 4,      64,      32 * mebibyte, QrRoute::cholesky},
  {true,  16,     1,       4 * mebibyte,  QrRoute::cholesky},
}};

constexpr std::array<Rule<SvdRoute>, 3> svd_rules{{
  {false, 8,      128,     0,             SvdRoute::qr_first},
  {false, 8,      64,      32 * mebibyte, SvdRoute::qr_first},
  {true,  16,     1,       4 * mebibyte,  SvdRoute::qr_first},
}};
// clang-format on

template <class Route>
Route route_of(const auto& rules, Route robust, const Shape& shape, DType type, Device device) {
  if (batch_of(shape).elements() != 1) return robust;
  for (const Rule<Route>& rule : rules)
    if (rule.fits(shape, type, device)) return rule.route;
  return robust;
}

} // namespace

QrRoute qr_route(const Shape& shape, DType type, Device device) {
  return route_of(qr_rules, QrRoute::householder, shape, type, device);
}

SvdRoute svd_route(const Shape& shape, DType type, Device device) {
  return route_of(svd_rules, SvdRoute::bidiagonal, shape, type, device);
}

} // namespace afx::ops
