// The greatest elements of a line, and those of given ranks, in linear time.

#include "lower/order.hpp"

#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "ops/scatter.hpp"

#include <algorithm>
#include <bit>

namespace afx::lower {
namespace {

using ir::Reducer;

/// The greatest of each whole chunk along an axis.
Value maxima_of_chunks(const Value& x, int axis, int64_t chunk) {
  Shape shape;
  IndexMap map;
  for (int own = 0; own < x->shape.ndim(); ++own) {
    const int64_t extent = x->shape[own] / (own == axis ? chunk : 1);
    if (extent > 1) map.add(own, shape.ndim(), own == axis ? chunk : 1);
    shape.push_back(extent);
    if (own != axis) continue;
    map.add(own, shape.ndim(), 1);
    shape.push_back(chunk);
  }
  return fold_along(axis + 1, Reducer::max, graph::view(x, map, shape), false);
}

/// The k greatest elements lie in the k chunks with the greatest maxima, or in the rest after the
/// last whole chunk. So one pass over the line leaves two much shorter problems.
Value greatest(const Value& x, int axis, int64_t k) {
  const int64_t length = x->shape[axis];
  // Sorting short lines is so quick that only very many are worth the further steps.
  const int64_t least_elements = length > kibibyte ? 16 * kibibyte : 4 * mebibyte;
  if (length < 64 * k || x->size() < least_elements || x->is_split ||
      x->shape.ndim() == Shape::max_ndim)
    return narrowed(order_of(~Keys(x->type).of_equals(x), axis), axis, 0, k);

  const int bits = std::min<int>(std::bit_width(static_cast<std::uint64_t>(length / k)) / 2, 8);
  const int64_t chunk = int64_t{1} << bits;
  Value chunks = greatest(maxima_of_chunks(x, axis, chunk), axis, k);
  if (k > 1)
    chunks =
        sorted_along(cast(chunks, DType::uint32), axis); // So that equal elements keep their order.
  const auto position_of = [&](const Value& candidate) {
    const Value start =
        cast(gathered_by_line(chunks, axis, minimum(candidate >> bits, k - 1)), DType::int64)
        << bits;
    return where(candidate < k * chunk, start + (candidate & (chunk - 1)),
                 candidate + (length / chunk - k) * chunk);
  };
  Shape list = x->shape;
  for (int own = 0; own < list.ndim(); ++own)
    list[own] = own == axis ? k * chunk + length % chunk : 1;
  const Value candidates = gathered_by_line(x, axis, position_of(graph::iota(list, x->device)));
  return position_of(greatest(candidates, axis, k));
}

/// Finds keys by their ranks along the last axis.
class Selector {
public:
  explicit Selector(Value keys)
      : keys_(std::move(keys)), axis_(keys_->shape.ndim() - 1), lines_(keys_->shape) {
    lines_[axis_] = 1;
  }

  /// A histogram of the leading digit tells which digit the key has, and its rank among those that
  /// have that one. The next digit is counted among those alone.
  Value at(int64_t wanted) const {
    Value prefix = zeros(keys_->type, lines_, keys_->device);
    Value rank = graph::constant(wanted, lines_, keys_->device);
    for (int left = 8 * size_of(keys_->type); left > 0;) {
      const int width = std::min(left, digit_bits);
      left -= width;
      const Value counts = histogram((keys_ >> left) - (prefix << width), int64_t{1} << width);
      const Value is_below = running(Reducer::sum, counts, axis_) <= rank;
      prefix = (prefix << width) +
               cast(fold_along(axis_, Reducer::sum, cast(is_below, DType::int64)), keys_->type);
      rank = rank - fold_along(axis_, Reducer::sum, where(is_below, counts, 0));
    }
    return prefix;
  }

  /// From the key at the rank before.
  Value at(int64_t rank, const Value& before) const {
    const Value is_passed = keys_ <= before;
    return where(fold_along(axis_, Reducer::sum, cast(is_passed, DType::int32)) > rank, before,
                 fold_along(axis_, Reducer::min,
                            where(is_passed, ~zeros(keys_->type, {}, keys_->device), keys_)));
  }

  Value extreme(Reducer reducer) const { return fold_along(axis_, reducer, keys_); }

private:
  static constexpr int digit_bits = 11;

  Value histogram(const Value& digits, int64_t bins) const {
    const Value places = graph::iota(lines_, keys_->device) * bins + cast(digits, DType::int64);
    Shape shape = lines_;
    shape[axis_] = bins;
    return graph::reshape(totals_at(shape.elements(), where(digits <= bins - 1, places, -1),
                                    as_array(1, DType::int64, keys_->device)),
                          shape);
  }

  Value keys_;
  int axis_;
  Shape lines_;
};

} // namespace

Value route(const composite::Greatest& call, const Inputs& inputs) {
  return graph::sealed(greatest(inputs[0], call.axis, call.count));
}

std::vector<Value> route(const composite::Ranked& call, const Inputs& inputs) {
  // A shorter line is sorted on the chip or in the cache, and one sort costs as much as a few
  // searches.
  constexpr int64_t longest_sorted = 16 * kibibyte;
  constexpr int most_searches = 3;
  const Value& x = inputs[0];
  const int axis = x->shape.ndim() - 1;
  const int64_t last = x->shape[axis] - 1;
  const auto follows = [&](int64_t rank) { return std::ranges::count(call.ranks, rank - 1) > 0; };
  const auto needs_search = [&](int64_t rank) {
    return rank != 0 && rank != last && !follows(rank);
  };

  std::vector<Value> found;
  if (last < longest_sorted || x->is_split ||
      std::ranges::count_if(call.ranks, needs_search) > most_searches) {
    const Value in_order = sorted_along(x, axis);
    for (const int64_t rank : call.ranks) found.push_back(narrowed(in_order, axis, rank, 1));
    return found;
  }
  const Keys keys(x->type);
  const Selector selector(keys.of(x));
  Value key;
  for (const int64_t rank : call.ranks) {
    key = needs_search(rank)          ? selector.at(rank)
          : rank == 0 || rank == last ? selector.extreme(rank == 0 ? Reducer::min : Reducer::max)
                                      : selector.at(rank, key);
    found.push_back(graph::sealed(keys.elements(key)));
  }
  return found;
}

} // namespace afx::lower
