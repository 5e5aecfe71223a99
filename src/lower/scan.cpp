#include "lower/routes.hpp"

#include "ops/gather.hpp"
#include "runtime/options.hpp"

#include <cmath>

namespace afx::lower {

// A kernel scans each line with one thread or, on a GPU, a column with a block and a row with as
// many as it takes. Where the lines are then too few to fill a device, they are cut into chunks.
// One pass finds the total of each chunk, and a second scans each from the total of those before
// it.

namespace {

using ir::Reducer;

Value scanned(Reducer reducer, const Value& x, int axis);

Value scanned_whole(Reducer reducer, const Value& x, int axis) {
  return graph::operation(prim::Scan{reducer, 1U << axis}, x->type, x->shape, {x});
}

/// The length of a chunk, or 0 if the lines are better left whole.
int64_t chunk_for(const Value& x, int axis) {
  const Shape& shape = x->shape;
  const bool is_row = Layout::row_major(shape).strides[axis] == 1;
  if (runtime::plans_for_gpu(x->device) && (is_row || shape.elements() / shape[axis] >= 512))
    return 0;
  const int64_t chunk = is_row ? 2048 : 256;
  const bool are_many = shape.elements() / shape[axis] >= (is_row ? 4 : 128) * kibibyte;
  return shape[axis] <= 2 * chunk || are_many ? 0 : chunk;
}

/// Each element's predecessor along an axis, and `first` where there is none.
Value shifted_by_one(const Value& x, int axis, int first) {
  return where(positions(x->shape, axis, x->device) == 0, first,
               gathered(x, axis, maximum(graph::iota(x->shape[axis], x->device) - 1, 0)));
}

/// Lines in chunks, with the axes (batch, chunk, position in it, inner).
class Chunks {
public:
  Chunks(Reducer reducer, Value pieces)
      : reducer_(reducer), pieces_(std::move(pieces)), identity_(reducer == Reducer::prod),
        // Chunks meet in double, so that a float result is rounded only once.
        wide_(is_inexact(pieces_->type) ? promote(pieces_->type, DType::float64) : pieces_->type) {}

  Value scan() const {
    const Value through = totals_through_each();
    const Value before = shifted_by_one(through, 1, identity_);
    const Value values = cast(pieces_, wide_);
    if (reducer_ == Reducer::max) {
      const Value is_start = (position() == 0) & (positions(before->shape, 1, before->device) > 0);
      return cast(scanned_whole(reducer_, where(is_start, maximum(values, before), values), 2),
                  pieces_->type);
    }
    const Value seeded = apply(reducer_ == Reducer::prod ? Op::multiply : Op::add,
                               {values, where(position() == 0, before, identity_)});
    const Value totals = cast(scanned_whole(wide_reducer(), seeded, 2), pieces_->type);
    return is_inexact(wide_) ? without_seams(totals, cast(through, pieces_->type)) : totals;
  }

private:
  Reducer wide_reducer() const {
    return reducer_ == Reducer::sum && wide_ != pieces_->type ? Reducer::plain_sum : reducer_;
  }

  Value position() const {
    return cast(positions(pieces_->shape, 2, pieces_->device), DType::int32);
  }

  Value totals_through_each() const {
    const Value totals = fold_along(2, wide_reducer(), cast(pieces_, wide_));
    if (reducer_ != Reducer::sum || real_type(pieces_->type) != DType::float64)
      return scanned(wide_reducer(), totals, 1);
    // The total of a chunk may overflow although no running total does. Such a line is scaled down.
    constexpr int power = 16;
    const Value scaled = fold_along(2, Reducer::plain_sum, pieces_ * std::ldexp(1.0, -power));
    const Value overflows = fold_along(1, Reducer::max, isfinite(scaled) & ~isfinite(totals));
    const Value through = scanned(Reducer::sum, where(overflows, scaled, totals), 1);
    return where(overflows, scalbn(through, power), through);
  }

  /// The scan of a chunk rounds differently from the total that the next starts from. So the scan
  /// is made to end on that total, and not to pass it on the way if its terms all lead one way.
  Value without_seams(Value totals, const Value& end) const {
    if (!is_complex(wide_)) {
      const Value least = fold_along(2, Reducer::min, pieces_);
      const Value most = fold_along(2, Reducer::max, pieces_);
      Value rises = least >= identity_;
      Value falls = most <= identity_;
      if (reducer_ == Reducer::prod) {
        rises = rises & (end > 0);
        falls = falls & (least >= 0) & (end > 0);
      }
      totals = where((rises & (totals > end)) | (falls & (totals < end)), end, totals);
    }
    const Value last_step = fold_along(2, Reducer::max, where(pieces_ != identity_, position(), 0));
    return where(position() >= last_step, end, totals);
  }

  Reducer reducer_;
  Value pieces_;
  int identity_;
  DType wide_;
};

/// The product of a chunk may be out of range although no running product is. So the factors are
/// scaled by powers of two that keep every running product within 2^128 of 1, and those are put
/// back after.
Value running_product_in_chunks(const Value& x, int axis) {
  const Value powers = apply(Op::round, {scanned(Reducer::sum, binary_size(x), axis) / 256}) * 256;
  const Value levelled = scalbn(x, shifted_by_one(powers, axis, 0) - powers);
  return cast(scalbn(scanned(Reducer::prod, levelled, axis), powers), x->type);
}

Value scanned(Reducer reducer, const Value& x, int axis) {
  const int64_t length = x->shape[axis];
  if (length == 1 || x->size() == 0) return x;
  const int64_t chunk = chunk_for(x, axis);
  if (chunk == 0) return scanned_whole(reducer, x, axis);

  const int64_t inner = Layout::row_major(x->shape).strides[axis];
  const int64_t batch = x->size() / length / inner;
  const int64_t chunks = ceil_div(length, chunk);
  Value pieces = graph::reshape(x, {batch, length, inner});
  if (length % chunk == 0) {
    pieces = graph::reshape(pieces, {batch, chunks, chunk, inner});
  } else {
    const Value at = graph::iota({chunks, chunk}, x->device);
    pieces = where(with_trailing_axes(at < length, 1), gathered(pieces, 1, minimum(at, length - 1)),
                   reducer == Reducer::prod);
  }
  const Value padded =
      graph::reshape(Chunks(reducer, pieces).scan(), {batch, chunks * chunk, inner});
  return graph::reshape(narrowed(padded, 1, 0, length), x->shape);
}

} // namespace

Value route(const composite::Accumulate& call, const Inputs& inputs) {
  const Value& x = inputs[0];
  const bool needs_levelling = call.reducer == Reducer::prod && is_inexact(x->type) &&
                               x->size() > 0 && chunk_for(x, call.axis) != 0;
  return needs_levelling ? running_product_in_chunks(x, call.axis)
                         : scanned(call.reducer, x, call.axis);
}

} // namespace afx::lower
