#include "graph/inherit.hpp"
#include "ops/gather.hpp"

#include <afx/linalg/structure.hpp>

#include <algorithm>

namespace afx {

using namespace ops;

Value detail::to_or_from_diagonal(Value x, std::int64_t offset) {
  if (x->shape.ndim() == 2) return indexed(std::move(x), std::array<Index, 1>{Diagonal{offset}});
  if (x->shape.ndim() != 1)
    fail<ShapeError>("diag: shape {} is not a vector or a matrix", text(x->shape));
  const int64_t length = x->size();
  const int64_t side =
      length + std::abs(std::clamp<int64_t>(offset, -INT64_MAX / 2, INT64_MAX / 2));
  require_valid("diag", {side, side});
  if (length == 0) return graph::inheriting(ops::zeros(x->type, {side, side}, x->device), {x});

  const Device device = x->device;
  // Above the main diagonal an element's row is its place in x; elsewhere its column is.
  if (offset != 0)
    x = gathered(std::move(x), 0, ops::minimum(graph::iota(side, device), length - 1));
  if (offset > 0) x = with_trailing_axes(std::move(x), 1);
  x = graph::sealed(ops::where(diagonal_distance(side, side, device) == -offset, x, false));
  return offset == 0 ? graph::known_as(jit::Structure::diagonal, std::move(x)) : x;
}

Value detail::triangular_part(Value x, bool lower, std::int64_t offset) {
  if (x->shape.ndim() < 2)
    fail<ShapeError>("{}: shape {} is not a matrix", lower ? "tril" : "triu", text(x->shape));
  return graph::sealed(triangle(std::move(x), lower ? Op::greater_equal : Op::less_equal, offset));
}

} // namespace afx
