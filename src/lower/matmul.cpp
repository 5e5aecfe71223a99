#include "lower/routes.hpp"
#include "runtime/context.hpp"

#include <afx/ops/view.hpp>

#include <algorithm>

namespace afx::lower {
namespace {

/// A batch of matrices up to this size is multiplied in the kernel of its neighbours.
constexpr int64_t tiny = 4;

/// The type in which BLAS can make a product that is as good as one in `type`, if there is any.
std::optional<DType> carrier_of(DType type, int64_t inner) {
  if (is_inexact(type)) return is_half(type) ? DType::float32 : type;
  // Every partial sum of narrow integers is exact in double.
  const int64_t greatest_term = int64_t{1} << std::min(16 * size_of(type), 62);
  if (inner <= (int64_t{1} << 53) / greatest_term) return DType::float64;
  return std::nullopt;
}

/// Otherwise a fused reduction is faster: the product is tiny, or BLAS would need a copy or a call
/// for each use of a vector.
bool suits_blas(const Shape& left, const Shape& right, bool converts) {
  const int64_t batch = broadcast(batch_of(left), batch_of(right))->elements();
  const std::array sides{rows_of(left), columns_of(left), columns_of(right)};
  const auto [least, most] = std::minmax({sides[0], sides[1], sides[2]});
  if (least == 0 || batch == 0 || std::max(most, batch) > ir::longest_blas_side) return false;
  if (batch > 1 || converts) return least > 1 && most > tiny;
  return sides[0] > 1 || sides[2] > 1;
}

/// Into how many parts to cut the inner axis of a batch of products. cuBLAS does that for a single
/// product but not for a batch, whose few tiles would leave most of a GPU idle.
int64_t inner_parts(const Value& a, const Value& b) {
  constexpr int64_t tile = 64;
  constexpr int64_t shortest_part = 512;
  constexpr int tiles_per_multiprocessor = 8;
  const runtime::DeviceProfile& profile = runtime::context(a->device).backend->profile();
  if (!profile.is_gpu || a->is_split || b->is_split || !graph::current_mode().reassociate) return 1;
  const int64_t inner = a->shape[2];
  const int64_t tiles = a->shape[0] * ceil_div(a->shape[1], tile) * ceil_div(b->shape[2], tile);
  const int64_t most = std::min(int64_t{tiles_per_multiprocessor} * profile.multiprocessors / tiles,
                                inner / shortest_part);
  // Without a remainder, the parts of a factor that has its inner axis outermost need no copy.
  for (int64_t parts = most; parts > most / 2; --parts)
    if (inner % parts == 0) return parts;
  return most;
}

/// Of (batch, m, k) and (batch, k, n).
Value batched_product(const Value& a, const Value& b) {
  constexpr int64_t fewest_parts = 4;
  const Shape all(a->shape[0], a->shape[1], b->shape[2]);
  const int64_t parts = inner_parts(a, b);
  if (parts < fewest_parts) return graph::sealed(graph::product(a, b, all));

  const int64_t length = a->shape[2] / parts;
  const int64_t covered = parts * length;
  const auto cut = [&](const Value& x) {
    return graph::reshape(narrowed(x, 1, 0, covered), {all[0] * parts, length, x->shape[2]});
  };
  const Value partial = graph::product(transposed(cut(transposed(a, false)), false), cut(b),
                                       {all[0] * parts, all[1], all[2]});
  Value total = fold_along(1, ir::Reducer::sum,
                           graph::reshape(partial, {all[0], parts, all[1], all[2]}), false);
  if (const int64_t rest = a->shape[2] - covered; rest > 0)
    total =
        total + graph::product(narrowed(a, 2, covered, rest), narrowed(b, 1, covered, rest), all);
  return total;
}

/// `shape` may drop the axes of a vector.
Value by_blas(const Value& a, const Value& b, const Shape& shape) {
  const Shape batch = *broadcast(batch_of(a->shape), batch_of(b->shape));
  const auto stacked = [&](const Value& x) {
    const Shape sides(rows_of(x->shape), columns_of(x->shape));
    if (batch.elements() == 1) return graph::reshape(x, sides);
    if (batch_of(x->shape).elements() == 1)
      return broadcasted(graph::reshape(x, sides), joined(batch.elements(), sides));
    return graph::reshape(broadcasted(x, joined(batch, sides)), joined(batch.elements(), sides));
  };
  if (batch.elements() == 1) return graph::product(stacked(a), stacked(b), shape);
  return graph::reshape(batched_product(stacked(a), stacked(b)), shape);
}

/// Where one side of a batch of products is a single matrix, makes the other side one too.
void merge_batch(Value& a, Value& b) {
  const int64_t inner = columns_of(a->shape);
  const int64_t left_batch = batch_of(a->shape).elements();
  const int64_t right_batch = batch_of(b->shape).elements();
  const auto as_rows = [&](const Value& x) {
    return graph::reshape(x, {x->size() / inner, inner});
  };
  if (left_batch > 1 && right_batch == 1) {
    a = as_rows(a);
  } else if (left_batch == 1 && right_batch > 1 && columns_of(b->shape) == 1) {
    b = transposed(std::exchange(a, as_rows(b)), false); // (A v)^T = v^T A^T
  }
}

} // namespace

Value route(const composite::Matmul& call, const Inputs& inputs) {
  Value a = inputs[0];
  Value b = inputs[1];
  const DType type = promote(a->type, b->type);
  const int64_t inner = columns_of(a->shape);
  if (const auto carrier = carrier_of(type, inner)) {
    const auto carried = [&](const Value& x) {
      return x->type == carrier ? x : graph::sealed(graph::cast(graph::cast(x, type), *carrier));
    };
    Value rows = a;
    Value columns = b;
    if (inner > tiny && call.shape.elements() > 0 && !a->is_split && !b->is_split)
      merge_batch(rows, columns);
    if (suits_blas(rows->shape, columns->shape, type != carrier)) {
      Value result = by_blas(carried(rows), carried(columns), call.shape);
      if (!is_inexact(type)) result = graph::cast(std::move(result), DType::int64);
      return graph::sealed(graph::cast(std::move(result), type));
    }
  }

  // Everything else is a reduction over (..., m, k, n), which fuses like any other.
  const int a_rank = a->shape.ndim();
  const int b_rank = b->shape.ndim();
  a = with_axis(std::move(a), a_rank);
  b = with_axis(std::move(b), b_rank - 2);
  Reduced over("matmul", *broadcast(a->shape, b->shape), {Shape(-2)});
  over.shape = call.shape;
  return contracted(std::move(a), std::move(b), over);
}

} // namespace afx::lower
