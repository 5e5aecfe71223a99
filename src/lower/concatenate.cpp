#include "graph/backlog.hpp"
#include "graph/transfer.hpp"
#include "graph/write.hpp"
#include "lower/routes.hpp"
#include "ops/gather.hpp"

#include <afx/ops/join.hpp>

namespace afx::lower {
namespace {

/// Every element of a fused join visits every piece, so more than this are copied one by one.
constexpr std::size_t most_fused_pieces = 8;

Value chosen_among(std::span<const Value> pieces, int axis, const Shape& shape) {
  const Value at =
      with_trailing_axes(counting(shape[axis], pieces[0]->device), shape.ndim() - 1 - axis);
  Value joined;
  int64_t start = 0;
  for (const Value& piece : pieces) {
    const int64_t length = piece->shape[axis];
    Value part = length == 1 ? piece : placed_at(piece, axis, start, shape[axis]);
    joined = start == 0 ? std::move(part) : where(at < convert(start, at->type), joined, part);
    start += length;
  }
  return graph::sealed(std::move(joined));
}

Value copied_together(std::span<const Value> pieces, int axis, const Shape& shape) {
  Value joined = graph::allocate(pieces[0]->type, shape, pieces[0]->device);
  int64_t start = 0;
  for (const Value& piece : pieces) {
    IndexMap region = IndexMap::identity(piece->shape);
    region.add(axis, IndexMap::constant, start);
    joined = graph::overwritten(std::move(joined), region, piece->shape, piece);
    graph::limit_backlog_of_variable(joined);
    start += piece->shape[axis];
  }
  return joined;
}

} // namespace

Value route(const composite::Concatenate& call, const Inputs& inputs) {
  const std::span pieces(inputs.data(), inputs.size());
  Shape shape = pieces[0]->shape;
  for (const Value& piece : pieces.subspan(1)) shape[call.axis] += piece->shape[call.axis];
  if (pieces.size() <= most_fused_pieces) return chosen_among(pieces, call.axis, shape);
  if (std::ranges::none_of(pieces, [](const Value& x) { return x->is_split; }))
    return copied_together(pieces, call.axis, shape);
  // A split array cannot be written piece by piece.
  const auto middle = pieces.begin() + std::ssize(pieces) / 2;
  return detail::concatenated({detail::concatenated({pieces.begin(), middle}, call.axis),
                               detail::concatenated({middle, pieces.end()}, call.axis)},
                              call.axis);
}

} // namespace afx::lower
