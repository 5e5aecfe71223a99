// A real recurrence is a scan over its steps. A complex one is turned until its factors are real.

#include "lower/routes.hpp"

#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "runtime/options.hpp"

#include <afx/ops/view.hpp>

#include <numbers>

namespace afx::lower {
namespace {

/// The real part of each step is its factor, and the imaginary part what it adds. A running total
/// is all the steps so far as one.
Value composed_steps(const Value& a, const Value& b, DType type, int axis) {
  const Value steps = apply(Op::join_parts, {cast(a, type), cast(b, type)});
  return graph::operation(prim::Scan{ir::Reducer::recurrence, 1U << axis}, type, steps->shape,
                          {steps});
}

/// The length of a chunk, or 0 if there are lines enough, or a kernel can share each out.
int64_t recurrence_chunk(const Value& b, int axis) {
  const bool is_row = Layout::row_major(b->shape).strides[axis] == 1;
  const int64_t lines = b->size() / b->shape[axis];
  const int64_t chunk = is_row ? 16384 : 1024;
  const bool is_shared = is_row && (runtime::plans_for_gpu(b->device) || lines >= 8);
  return is_shared || lines >= 512 || b->shape[axis] <= 8 * chunk || b->is_split ||
                 b->shape.ndim() == Shape::max_ndim
             ? 0
             : chunk;
}

Value real_recurrence(const Value& a, const Value& b, int axis) {
  const int64_t length = b->shape[axis];
  const int64_t chunk = recurrence_chunk(b, axis);
  if (chunk == 0) return imaginary_part(composed_steps(a, b, complex_type(b->type), axis));

  // Each chunk starts from zero, and then takes in what the chunks before it leave.
  const int64_t chunks = ceil_div(length, chunk);
  Shape padded = b->shape;
  padded[axis] = chunks * chunk;
  graph::SmallVector<int64_t> extents(b->shape.begin(), b->shape.end());
  extents[axis] = chunk;
  extents.insert(extents.begin() + axis, chunks);
  const auto in_chunks = [&](Value x) {
    x = broadcasted(std::move(x), b->shape);
    return graph::reshape(length % chunk == 0 ? x : placed_at(x, axis, 0, padded[axis]), extents);
  };
  const Value local = composed_steps(in_chunks(a), in_chunks(b), DType::complex128, axis + 1);
  const Value ends = narrowed(local, axis + 1, chunk - 1, 1);
  const Value carried =
      shifted(real_recurrence(real_part(ends), imaginary_part(ends), axis), axis, 1, 0);
  const Value h = imaginary_part(local) + where(carried == 0, 0, real_part(local) * carried);
  return narrowed(graph::reshape(cast(h, b->type), padded), axis, 0, length);
}

/// The product of the directions of the factors so far. Their angles are summed as 64-bit fractions
/// of a turn, which wrap round exactly.
Value rotations(const Value& a, const Shape& shape, int axis) {
  constexpr double turn = 2 * std::numbers::pi;
  const Value angles = apply(Op::atan2, {imaginary_part(a), real_part(a)});
  const Value steps = cast(angles * (0x1p63 / turn), DType::int64) << 1;
  const Value totals = a->shape[axis] == 1 ? steps * (positions(shape, axis, a->device) + 1)
                                           : running(ir::Reducer::sum, steps, axis);
  const Value phases = cast(totals, DType::float64) * (turn * 0x1p-64);
  return apply(Op::join_parts,
               {cast(cos(phases), DType::complex128), cast(sin(phases), DType::complex128)});
}

} // namespace

Value route(const composite::Recurrence& call, const Inputs& inputs) {
  const Value& b = inputs[1];
  if (b->size() == 0) return inputs[0] * b;
  if (!is_complex(b->type)) return real_recurrence(inputs[0], b, call.axis);
  const auto by_parts = [&](const Value& a, const Value& z) {
    const auto of = [&](const Value& part) {
      return cast(real_recurrence(a, part, call.axis), z->type);
    };
    return apply(Op::join_parts, {of(real_part(z)), of(imaginary_part(z))});
  };
  if (!is_complex(inputs[0]->type)) return by_parts(inputs[0], b);
  const Value a = cast(inputs[0], DType::complex128);
  const Value turned = rotations(a, b->shape, call.axis);
  return cast(by_parts(abs(a), b * conjugated(turned)) * turned, b->type);
}

} // namespace afx::lower
