#include "transforms/rules/cotangent.hpp"

#include "graph/split.hpp"
#include "graph/write.hpp"
#include "ops/gather.hpp"
#include "support/number.hpp"
#include "transforms/algebra.hpp"
#include "transforms/tape.hpp"

namespace afx::transforms {
namespace {

/// More terms than this come from a loop, which must not pile them up.
constexpr int several = 8;
constexpr int most_waiting = 256;
constexpr int64_t most_waiting_bytes = 64 * mebibyte;

/// A region without gaps, in which each axis of the array follows one of the piece, or none.
struct Block {
  static std::optional<Block> of(const IndexMap& region, const Shape& piece, const Shape& array) {
    Block block{array, collapsed(array, ~AxisSet{0}), {}};
    for (int axis = 0; axis < array.ndim(); ++axis) block.start[axis] = 0;
    AxisSet loops = 0;
    for (const auto& [axis, loop, step] : region.links()) {
      if (loop == IndexMap::constant) {
        block.start[axis] += step.hint();
        continue;
      }
      if (block.extents[axis] != 1 || contains(loops, loop) || std::abs(step.hint()) != 1)
        return std::nullopt;
      loops |= 1U << loop;
      block.extents[axis] = piece[loop];
      block.inverse.add(loop, axis, step);
      if (step.hint() > 0) continue;
      block.inverse.add(loop, IndexMap::constant, piece[loop] - 1);
      block.start[axis] -= piece[loop] - 1;
    }
    return block;
  }

  /// The one axis along which it is a part of the array, if there is just one.
  std::optional<int> slab_axis(const Shape& array) const {
    std::optional<int> found;
    for (int axis = 0; axis < array.ndim(); ++axis)
      if (extents[axis] != array[axis] && std::exchange(found, axis)) return std::nullopt;
    return found;
  }

  /// The piece, with the axes of the array.
  Value oriented(Value piece) const { return graph::view(std::move(piece), inverse, extents); }

  Shape start;
  Shape extents;
  IndexMap inverse;
};

} // namespace

Value Cotangent::conformed(Value term) {
  if (spec_.partition == nullptr && term->is_split) term = graph::unsplit(std::move(term));
  if (is_half(type_) && (terms_ >= several || term->type == DType::float32)) widen();
  return cast(std::move(term), type_);
}

void Cotangent::widen() {
  type_ = DType::float32;
  if (!is_null(whole_)) whole_ = cast(std::move(whole_), type_);
  for (Piece& piece : pieces_) piece.value = cast(std::move(piece.value), type_);
}

void Cotangent::add(Value term) {
  if (term->shape == spec_.shape || term->bytes() > mebibyte || term->type != spec_.type ||
      term->is_split || term->shape.ndim() == Shape::max_ndim)
    return accumulate(std::move(term));
  if (!unsummed_.empty() && unsummed_[0]->shape != term->shape) sum_together();
  unsummed_.push_back(std::move(term));
  if (count_of(unsummed_) == most_waiting ||
      count_of(unsummed_) * unsummed_[0]->bytes() > most_waiting_bytes)
    sum_together();
}

void Cotangent::sum_together() {
  const Values terms = std::exchange(unsummed_, {});
  if (count_of(terms) > several)
    accumulate(graph::concatenate({0, true}, terms, joined(count_of(terms), terms[0]->shape)));
  else
    for (const Value& term : terms) accumulate(term);
}

void Cotangent::accumulate(Value term) {
  term = conformed(summed_to(std::move(term), spec_.shape));
  fill_hole();
  whole_ = is_null(whole_) ? std::move(term) : std::exchange(whole_, {}) + term;
  if (++terms_ > several && pieces_.empty()) treat_as_assigned(whole_);
}

void Cotangent::add_product(int axis, Value left, Value right) {
  // Joining copies the factors, and spares a pass over the result.
  const bool is_thin = left->size() + right->size() <= spec_.shape.elements() &&
                       left->type == spec_.type && right->type == spec_.type && !left->is_split &&
                       !right->is_split;
  if (factors_ && (factors_->axis != axis || !is_thin)) multiply_factors();
  if (!factors_) factors_ = {axis};
  factors_->bytes += left->bytes() + right->bytes();
  factors_->left.push_back(std::move(left));
  factors_->right.push_back(std::move(right));
  if (!is_thin || factors_->bytes > most_waiting_bytes || count_of(factors_->left) == most_waiting)
    multiply_factors();
}

void Cotangent::multiply_factors() {
  if (!factors_) return;
  const Factors factors = *std::exchange(factors_, std::nullopt);
  const auto join = [axis = factors.axis](const Values& parts) {
    if (parts.size() == 1) return parts[0];
    Shape shape = parts[0]->shape;
    shape[axis] = 0;
    for (const Value& part : parts) shape[axis] += part->shape[axis];
    return graph::concatenate({axis}, parts, shape);
  };
  add(factors.axis == 0 ? matmul(adjoint(join(factors.left)), join(factors.right))
                        : matmul(join(factors.left), adjoint(join(factors.right))));
}

void Cotangent::add_at(const IndexMap& region, Value term) {
  constexpr int most_pieces = 32;
  if (term->size() == spec_.shape.elements())
    if (const auto block = Block::of(region, term->shape, spec_.shape))
      return add(block->oriented(std::move(term)));
  term = conformed(std::move(term));
  if (spec_.partition != nullptr) { // A split array cannot be written to.
    const auto block = Block::of(region, term->shape, spec_.shape);
    const int axis = spec_.split_axis;
    if (block && block->extents[axis] == spec_.shape[axis])
      return add(padded_to(block->oriented(std::move(term)), block->start, spec_.shape,
                           cast_number(0, type_)));
    if (term->is_split) term = graph::unsplit(std::move(term));
    const Shape shape = term->shape;
    return add(graph::overwritten(zeros_of(spec_.shape), region, shape, std::move(term)));
  }
  const auto twin = std::ranges::find_if(pieces_, [&](const Piece& piece) {
    return piece.region == region && piece.value->shape == term->shape;
  });
  if (twin == pieces_.end()) pieces_.push_back({region, std::move(term)});
  else twin->value = twin->value + term;
  if (++terms_ <= most_pieces) return;
  treat_as_assigned(settled());
}

void Cotangent::add_outside(const IndexMap& region, Value inside, Value term) {
  fill_hole();
  Value earlier = std::exchange(whole_, cast(std::move(term), type_));
  hole_ = {region, std::move(inside)};
  if (!is_null(earlier)) add(std::move(earlier));
}

/// After `x(i) += e`, what goes back into the hole is what was there.
void Cotangent::fill_hole() {
  if (!hole_) return;
  auto [region, inside] = *std::exchange(hole_, std::nullopt);
  const Shape shape = inside->shape;
  Value filling = zeros_of(shape);
  for (auto piece = pieces_.begin(); piece != pieces_.end(); ++piece)
    if (piece->region == region && piece->value->shape == shape) {
      filling = std::move(piece->value);
      pieces_.erase(piece);
      break;
    }
  if (filling.get() == std::exchange(inside, {}).get()) return;
  whole_ = graph::overwritten(std::move(whole_), region, shape, std::move(filling));
}

/// Pieces that lie side by side along one axis, and fill much of it, become one join.
void Cotangent::join_slabs() {
  struct Slab {
    Block block;
    std::size_t piece;
  };
  for (int axis = 0; axis < spec_.shape.ndim() && pieces_.size() > 1; ++axis) {
    const auto end_of = [axis](const Block& block) {
      return block.start[axis] + block.extents[axis];
    };
    std::vector<Slab> slabs;
    int64_t covered = 0;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const auto block = Block::of(pieces_[i].region, pieces_[i].value->shape, spec_.shape);
      if (!block || block->slab_axis(spec_.shape) != axis ||
          std::ranges::any_of(slabs, [&](const Slab& other) {
            return block->start[axis] < end_of(other.block) &&
                   other.block.start[axis] < end_of(*block);
          }))
        continue;
      slabs.push_back({*block, i});
      covered += block->extents[axis];
    }
    if (slabs.size() < 2 || 4 * covered < spec_.shape[axis]) continue;

    std::ranges::sort(slabs, {}, [axis](const Slab& slab) { return slab.block.start[axis]; });
    Values parts;
    int64_t reached = 0;
    const auto skip_to = [&](int64_t position) {
      Shape gap = spec_.shape;
      gap[axis] = position - reached;
      if (gap[axis] > 0) parts.push_back(zeros_of(gap));
    };
    for (const auto& [block, piece] : slabs) {
      skip_to(block.start[axis]);
      parts.push_back(block.oriented(std::move(pieces_[piece].value)));
      reached = end_of(block);
    }
    skip_to(spec_.shape[axis]);
    pieces_.erase(std::remove_if(pieces_.begin(), pieces_.end(),
                                 [](const Piece& piece) { return is_null(piece.value); }),
                  pieces_.end());
    whole_ = plus(whole_, graph::concatenate({axis}, parts, spec_.shape));
    --axis; // Others may have overlapped these.
  }
}

/// Adds a piece where it lies.
void Cotangent::write(Piece piece) {
  const Shape shape = piece.value->shape;
  if (is_null(whole_)) whole_ = zeros_of(spec_.shape);
  else piece.value = graph::view(whole_, piece.region, shape) + piece.value;
  whole_ = graph::overwritten(std::move(whole_), piece.region, shape, std::move(piece.value));
}

const Value& Cotangent::settled() {
  multiply_factors();
  sum_together();
  fill_hole();
  join_slabs();
  // A large piece is padded with zeros, which the planner fuses with the sum.
  for (Piece& piece : pieces_)
    if (const Shape shape = piece.value->shape; 4 * shape.elements() >= spec_.shape.elements())
      whole_ = plus(whole_, graph::overwritten(zeros_of(spec_.shape), piece.region, shape,
                                               std::move(piece.value)));
  for (Piece& piece : pieces_)
    if (!is_null(piece.value)) write(std::move(piece));
  pieces_.clear();
  return whole_;
}

Value Cotangent::take() {
  settled();
  return std::move(whole_);
}

} // namespace afx::transforms
