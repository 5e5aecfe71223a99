#include "lower/linalg/routes.hpp"

#include "runtime/options.hpp"

#include <algorithm>

namespace afx::lower {
namespace {

enum Setting : std::uint8_t { cpu, gpu, gpu_batch };
constexpr int64_t any = INT64_MAX;

/// A fast route, and the matrices that it is for.
template <class Route> struct Rule {
  Setting setting;
  int64_t least_aspect; ///< Rows over columns.
  int64_t least_columns;
  int64_t most_columns;
  int64_t least_bytes; ///< Below this, its extra steps and its wait cost more than it saves.
  Route route;
  bool is_for_vectors = false; ///< The values alone come sooner by the robust route.

  bool fits(const Shape& shape, DType type, Device device) const {
    const bool is_batch = batch_of(shape).elements() != 1;
    const int64_t columns = columns_of(shape);
    return (setting != cpu) == runtime::plans_for_gpu(device) &&
           (setting == gpu_batch) == is_batch && rows_of(shape) >= least_aspect * columns &&
           columns >= least_columns && columns <= most_columns &&
           shape.elements() * size_of(type) >= least_bytes;
  }
};

// The first rule that fits wins. A matrix that fits none takes the robust route. The GPU's limits
// are where the routes take equally long on an H100.
// clang-format off
constexpr std::array<Rule<QrRoute>, 4> qr_rules{{
  // where    aspect  columns    bytes
  {cpu,       4,      128, any,  0,             QrRoute::cholesky},
  {cpu,       4,      64,  any,  32 * mebibyte, QrRoute::cholesky},
  {gpu,       1,      64,  any,  0,             QrRoute::cholesky},
  {gpu,       1,      1,   any,  mebibyte,      QrRoute::cholesky},
}};

constexpr std::array<Rule<SvdRoute>, 7> svd_rules{{
  {cpu,       8,      128, any,  0,             SvdRoute::qr_first},
  {cpu,       8,      64,  any,  32 * mebibyte, SvdRoute::qr_first},
  {gpu,       16,     1,   any,  4 * mebibyte,  SvdRoute::qr_first},
  {gpu,       1,      96,  any,  0,             SvdRoute::polar},
  {gpu,       1,      24,  any,  0,             SvdRoute::jacobi, true},
  {gpu_batch, 1,      1,   32,   0,             SvdRoute::jacobi},
  {gpu_batch, 1,      1,   any,  0,             SvdRoute::polar},
}};

// clang-format on

} // namespace

QrRoute qr_route(const Shape& shape, DType type, Device device) {
  for (const auto& rule : qr_rules)
    if (rule.fits(shape, type, device)) return rule.route;
  return QrRoute::householder;
}

SvdRoute svd_route(const Shape& shape, DType type, Device device, bool vectors) {
  for (const auto& rule : svd_rules)
    if (rule.fits(shape, type, device) && (vectors || !rule.is_for_vectors)) return rule.route;
  return SvdRoute::bidiagonal;
}

bool reflects_together(const Shape& shape, DType type, Device device) {
  const int64_t bytes = rows_of(shape) * columns_of(shape) * size_of(type);
  return batch_of(shape).elements() >= 8 && bytes > 0 &&
         bytes <= (runtime::plans_for_gpu(device) ? 2 * mebibyte : kibibyte);
}

} // namespace afx::lower
