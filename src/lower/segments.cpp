#include "lower/segments.hpp"

#include "graph/evaluate.hpp"
#include "ops/gather.hpp"

#include <afx/ops/sort.hpp>
#include <afx/ops/view.hpp>

#include <bit>
#include <cmath>

namespace afx::lower {
namespace {

/// No thread adds more than a chunk of rows. Those of later levels are few, and have kernels of
/// their own.
constexpr int chunk_bits_at(int level) { return level == 0 ? 6 : 5; }

Value divided_up(const Value& x, int bits) { return (x + ((int64_t{1} << bits) - 1)) >> bits; }

/// The rows in the order of their places, where those of each place are a segment.
class Segments {
public:
  Segments(const Value& indices, int64_t places, int axis, DType type)
      : places_(places), axis_(axis),
        wide_(is_inexact(type) ? promote(type, DType::float64) : DType::int64),
        reducer_(wide_ == type ? ir::Reducer::sum : ir::Reducer::plain_sum) {
    const prim::Solve sort{
        .routine = ir::Routine::sort,
        .key_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(places)))};
    const auto sorted = graph::solve(
        sort, {graph::copy(cast(graph::reshape(indices, indices->size()), DType::uint32))});
    keys_ = sorted[0];
    order_ = sorted[1];
    starts_ = detail::insertion_points(
        keys_, cast(graph::iota(places + 1, keys_->device), DType::uint32), Side::left);
    graph::evaluate(std::array{keys_, order_, starts_});
  }

  Value is_named() const {
    return narrowed(starts_, 0, 1, places_) > narrowed(starts_, 0, 0, places_);
  }

  /// A segment may have any length, so the rows are cut into chunks. A place sums its rows up to
  /// the start of the next chunk. Each chunk sums those of its first place, and is a row of the
  /// next level.
  Value sums(Value rows) const {
    Value total;
    for (int level = 0, bits = 0;; bits += chunk_bits_at(level++)) {
      const int chunk_bits = chunk_bits_at(level);
      const int64_t chunk = int64_t{1} << chunk_bits;
      const int64_t count = rows->shape[axis_];
      const Value begins = divided_up(narrowed(starts_, 0, 0, places_), bits);
      const Value ends = divided_up(narrowed(starts_, 0, 1, places_), bits);
      const Value own_ends =
          count <= chunk ? ends : minimum(ends, divided_up(begins, chunk_bits) << chunk_bits);
      const Value own = sums_between(rows, level, begins, own_ends);
      total = level == 0 ? own : total + own;
      if (count <= chunk) return total;

      const Value firsts = graph::iota(ceil_div(count, chunk), rows->device) << chunk_bits;
      rows =
          sums_between(rows, level, firsts, gathered(ends, 0, gathered(keys_, 0, firsts << bits)));
    }
  }

private:
  /// Of at most a chunk of rows each. The kernel's loops stop at the ends.
  Value sums_between(const Value& rows, int level, const Value& begins, const Value& ends) const {
    const int after = rows->shape.ndim() - axis_ - 1;
    const Value step = graph::iota(1 << chunk_bits_at(level), rows->device);
    const Value at = minimum(with_trailing_axes(begins, 1) + step, rows->shape[axis_] - 1);
    const Value terms =
        cast(gathered(rows, axis_, level == 0 ? gathered(order_, 0, at) : at), wide_);
    const Value counts =
        with_trailing_axes(step, after) < with_trailing_axes(ends - begins, after + 1);
    return fold_along(axis_ + 1, reducer_, where(counts, terms, 0), false);
  }

  int64_t places_;
  int axis_;
  DType wide_;
  ir::Reducer reducer_;
  Value keys_;
  Value order_;
  Value starts_; ///< Of each segment, and then the end of the last.
};

} // namespace

bool suits_segments(const Value& x, int axis, const Value& indices, const Value& terms) {
  const int64_t row = Layout::row_major(x->shape).strides[axis];
  return row >= 16 && indices->size() * row >= 256 * kibibyte && indices->size() > 1 &&
         std::max(indices->size(), x->shape[axis]) < INT32_MAX &&
         x->shape.ndim() < Shape::max_ndim && !x->is_split && !indices->is_split &&
         !terms->is_split;
}

Value with_sums_of_segments(const Value& x, int axis, const Value& indices, const Value& terms) {
  const Shape before = std::span(x->shape.begin(), axis);
  const Shape after = std::span(x->shape.begin() + axis + 1, x->shape.end());
  const Value rows =
      graph::reshape(detail::broadcasted(terms, joined(joined(before, indices->shape), after)),
                     joined(joined(before, indices->size()), after));
  const Segments segments(indices, x->shape[axis], axis, x->type);
  Value sum = segments.sums(rows);
  sum = cast(x, sum->type) + sum;
  if (real_type(x->type) ==
      DType::float64) { // A part of a sum may overflow although the whole does not.
    constexpr int power = 32;
    const auto scaled_down = [](const Value& z) {
      return is_complex(z->type) ? scalbn(z, -power) : z * std::ldexp(1.0, -power);
    };
    const Value scaled = scaled_down(x) + segments.sums(scaled_down(rows));
    const auto part_of = [&](Op part) {
      return where(isfinite(apply(part, {sum})), apply(part, {sum}),
                   scalbn(apply(part, {scaled}), power));
    };
    sum = is_complex(x->type)
              ? apply(Op::join_parts, {cast(part_of(Op::real), x->type), part_of(Op::imag)})
              : part_of(Op::real);
  }
  return where(with_trailing_axes(segments.is_named(), after.ndim()), cast(sum, x->type), x);
}

} // namespace afx::lower
