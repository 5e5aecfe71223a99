// What each primitive of the graph does with split inputs: the same on this rank's parts, and a
// collective where it crosses the split axis. Every public operation is made of these primitives.

#include "mpi/rules.hpp"

#include "graph/split.hpp"
#include "mpi/transport.hpp"

#include <afx/linalg/product.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace afx::mpi {
namespace {

using namespace ops;
using graph::Split;
using ir::Reducer;

constexpr int no_axis = -1;

std::shared_ptr<const graph::Partition> partition_of(Counts counts);

/// The axis that is the nth, from 0, of those longer than 1.
int nth_long_axis(const Shape& shape, int64_t n) {
  int axis = 0;
  while (shape[axis] == 1 || n-- > 0) ++axis;
  return axis;
}

/// A map for `count` steps of one loop, from `first` on.
IndexMap restricted(const IndexMap& map, int loop, int64_t first, int64_t count) {
  IndexMap part;
  for (const IndexMap::Link& link : map.links()) {
    if (link.loop == loop) part.add(link.axis, IndexMap::constant, link.step * first);
    if (link.loop != loop || count > 1) part.add(link.axis, link.loop, link.step);
  }
  return part;
}

/// How a map, into a split array, shares out its own loops.
struct Following {
  Following(const IndexMap& whole, const Shape& shape, const Value& source) {
    const Split& split = *source->as<Split>();
    int64_t start = 0;
    int64_t step = 1;
    for (const IndexMap::Link& link : whole.links()) {
      if (link.axis != split.axis) continue;
      if (link.loop == IndexMap::constant) start = link.step.hint();
      else if (loop == no_axis && link.step > 0)
        std::tie(loop, step) = std::pair(link.loop, link.step.hint());
      else
        graph::refuse_split("be reversed, regrouped or scanned along its split axis",
                            source->shape);
    }
    const int64_t extent = loop == no_axis ? 1 : shape[loop];
    const auto steps_before = [&](int64_t row) {
      return std::min(ceil_div(std::max<int64_t>(row - start, 0), step), extent);
    };
    int64_t row = 0;
    for (const int64_t count : split.partition->counts()) {
      counts.push_back(steps_before(row + count) - steps_before(row));
      row += count;
    }
    map = loop == no_axis ? whole
                          : restricted(whole, loop, steps_before(split.partition->first()),
                                       counts[split.partition->rank()]);
    map.add(split.axis, IndexMap::constant, -split.partition->first());
  }

  int loop = no_axis; ///< If there is none, the map takes a single row.
  Counts counts;
  IndexMap map; ///< Into this rank's part.
};

class Rules {
public:
  Rules(DType type, const Shape& shape, const graph::Inputs& inputs)
      : type_(type), shape_(shape), inputs_(inputs),
        leader_(*std::find_if(inputs.begin(), inputs.end(),
                              [](const Value& x) { return x->is_split; })),
        split_(*leader_->as<Split>()), partition_(*split_.partition) {}

  template <detail::OneOf<prim::Statement, prim::Call> Elementwise>
  Value operator()(const Elementwise& statement) const {
    const int axis = broadcast_axis(shape_);
    graph::Inputs parts;
    for (const Value& x : inputs_) parts.push_back(broadcast_part(x, axis, shape_, partition_));
    return split_like(
        graph::make_node(type_, own_shape(axis), leader_->device, statement, std::move(parts)),
        axis);
  }

  Value operator()(const prim::View& view) const {
    if (view.is_flat) return reshaped();
    const Following following(view.map, shape_, leader_);
    if (following.loop == no_axis) {
      const auto owner =
          static_cast<int>(std::find(following.counts.begin(), following.counts.end(), 1) -
                           following.counts.begin());
      return sent(owner == partition_.rank() ? graph::view(part(), following.map, shape_) : part(),
                  shape_, owner);
    }
    Shape shape = shape_;
    shape[following.loop] = following.counts[partition_.rank()];
    return shared_out(graph::view(part(), following.map, shape), following.loop, following.counts);
  }

  Value operator()(const prim::Reduce& reduce) const {
    if (!contains(reduce.axes, split_.axis)) {
      const int axis = kept_axis(reduce);
      return split_like(graph::reduce(reduce.reducer, part(), reduce.axes, own_shape(axis)), axis);
    }
    const Shape axes = axes_of(reduce);
    if (gives_position(reduce.reducer))
      return graph::reshape(first_extreme(reduce.reducer, {"", leader_->shape, {axes, true}}),
                            shape_);

    Reduced own("", part()->shape, {axes});
    if (reduce.reducer == Reducer::prod && is_inexact(type_))
      return graph::reshape(product_over(axes), shape_);
    own.shape = shape_;
    const Value partial = fold(reduce.reducer, part(), own);
    if (reduce.reducer != Reducer::mean)
      return combination(reduce.reducer, partial, partition_.counts());
    const double share =
        static_cast<double>(partition_.count()) / static_cast<double>(leader_->shape[split_.axis]);
    return cast(combination(Reducer::sum, cast(partial, promote(type_, DType::float64)) * share,
                            partition_.counts()),
                type_);
  }

  std::vector<Value> reduced_to_pair(const prim::Reduce& reduce) const {
    const bool crosses = contains(reduce.axes, split_.axis);
    std::vector<Value> pair =
        crosses ? moments(reduce.reducer, {"", leader_->shape, {axes_of(reduce), true}})
                : graph::reduce_to_pair(reduce.reducer, part(), reduce.axes,
                                        own_shape(kept_axis(reduce)));
    for (Value& x : pair)
      x = crosses ? graph::reshape(x, shape_) : split_like(x, kept_axis(reduce));
    return pair;
  }

  Value operator()(const prim::Scan& scan) const {
    if (contains(scan.axes, split_.axis)) refuse("be accumulated along its split axis");
    return split_like(graph::operation(scan, type_, part()->shape, {part()}), split_.axis);
  }

  Value operator()(const prim::Gather& gather) const {
    const auto local = [&](const Value& source, const IndexMap& map, int axis,
                           const graph::Partition& partition) {
      std::vector<Value> indices;
      for (auto index = inputs_.begin() + 1; index != inputs_.end(); ++index)
        indices.push_back(broadcast_part(*index, axis, shape_, partition));
      Shape shape = shape_;
      shape[axis] = partition.count();
      return graph::gather(source, map, gather.axes, indices, shape);
    };
    if (!inputs_[0]->is_split) {
      const int axis = broadcast_axis(shape_);
      const IndexMap map = restricted(gather.map, axis, partition_.first(), partition_.count());
      return split_like(local(inputs_[0], map, axis, partition_), axis);
    }
    const Following following(gather.map, shape_, leader_);
    if (contains(gather.axes, split_.axis) || following.loop == no_axis)
      refuse("be indexed, joined, padded or shifted along its split axis");
    const Split split{following.loop, partition_of(following.counts)};
    return graph::make_split(local(part(), following.map, split.axis, *split.partition), split);
  }

  Value operator()(const prim::Concatenate& join) const {
    if (!join.adds_axis && join.axis == split_.axis)
      refuse("be indexed, joined, padded or shifted along its split axis");
    std::vector<Value> parts;
    for (const Value& x : inputs_) parts.push_back(part_of(x, split_.axis, partition_));
    const int axis = split_.axis + (join.adds_axis && join.axis <= split_.axis ? 1 : 0);
    return split_like(graph::concatenate(join, parts, own_shape(axis)), axis);
  }

  Value operator()(const prim::Scatter& scatter) const {
    if (scatter.how == ir::Scatter::assign || inputs_[0]->is_split)
      refuse("take part in a write at indices");
    const Shape& domain = inputs_[1]->shape;
    const auto own = [&](int i) {
      return broadcast_part(inputs_[i], broadcast_axis(domain), domain, partition_);
    };
    const bool adds = scatter.how == ir::Scatter::add;
    const Value base =
        adds && partition_.rank() > 0 ? zeros(type_, shape_, leader_->device) : inputs_[0];
    return combination(adds ? Reducer::sum : Reducer::max,
                       graph::scatter(scatter.how, base, own(1), own(2)),
                       Counts(partition_.counts().size(), 1));
  }

  Value operator()(const prim::Product& /*product*/) const {
    const Shape& left = inputs_[0]->shape;
    const std::size_t first = left.ndim() == 3 ? 0 : 1;
    const auto loops = [&](std::string_view all) { return all.substr(first); };
    const std::array sides{loops("bmk"), loops("bkn")};
    const char loop = sides[inputs_[0]->is_split ? 0 : 1][split_.axis];
    const auto own = [&](int i) {
      return part_of(inputs_[i], static_cast<int>(sides[i].find(loop)), partition_);
    };
    const auto multiplied = [&](const Shape& shape) {
      return partition_.count() > 1 ? graph::product(own(0), own(1), shape)
                                    : graph::reshape(detail::product(own(0), own(1)), shape);
    };
    if (loop == 'k') return combination(Reducer::sum, multiplied(shape_), partition_.counts());
    // The result's long axes before the split one are among those of the left factor.
    const auto* const end = left.begin() + loops("bmn").find(loop);
    const int axis =
        nth_long_axis(shape_, std::count_if(left.begin(), end, [](int64_t n) { return n > 1; }));
    return split_like(multiplied(own_shape(axis)), axis);
  }

  template <class Other> Value operator()(const Other& /*primitive*/) const {
    refuse("go through a sort, a Fourier transform, a sparse product or this factorization");
  }

private:
  [[noreturn]] void refuse(std::string_view action) const {
    graph::refuse_split(action, leader_->shape);
  }

  const Value& part() const { return graph::own_part(leader_); }
  Value split_like(Value own, int axis) const {
    return graph::make_split(std::move(own), {axis, split_.partition});
  }
  Shape own_shape(int axis) const {
    Shape shape = shape_;
    shape[axis] = partition_.count();
    return shape;
  }
  Shape axes_of(const prim::Reduce& reduce) const {
    Shape axes;
    for (int axis = 0; axis < leader_->shape.ndim(); ++axis)
      if (contains(reduce.axes, axis)) axes.push_back(axis);
    return axes;
  }

  /// The split axis, in the result of a reduction over others.
  int kept_axis(const prim::Reduce& reduce) const {
    int64_t kept_before = 0;
    for (int axis = 0; axis < split_.axis; ++axis)
      if (leader_->shape[axis] > 1 && !contains(reduce.axes, axis)) ++kept_before;
    return nth_long_axis(shape_, kept_before);
  }

  /// The split axis, in a shape to which the leader broadcasts.
  int broadcast_axis(const Shape& shape) const {
    return split_.axis + shape.ndim() - leader_->shape.ndim();
  }

  /// What this rank needs of x, whose `axis`, if it has one, runs with the partition.
  Value part_of(const Value& x, int axis, const graph::Partition& partition) const {
    const Split* split = x->as<Split>();
    if (split == nullptr)
      return axis < 0 || x->shape[axis] == 1
                 ? x
                 : narrowed(x, axis, partition.first(), partition.count());
    if (split->axis != axis || split->partition->counts() != partition.counts())
      fail<ShapeError>(
          "mpi: shape {}, split as ({}) along axis {}, does not line up with shape {}, "
          "split as ({}) along axis {}; write mpi::all_gather(x) for one of them",
          text(leader_->shape), fmt::join(partition_.counts(), ", "), split_.axis, text(x->shape),
          fmt::join(split->partition->counts(), ", "), split->axis);
    return graph::own_part(x);
  }
  Value broadcast_part(const Value& x, int axis, const Shape& shape,
                       const graph::Partition& partition) const {
    return part_of(x, axis - shape.ndim() + x->shape.ndim(), partition);
  }

  /// A reshape that merges axes, if each rank is left with whole rows.
  Value reshaped() const {
    const Shape& from = leader_->shape;
    const int64_t before = Shape(std::span(from.begin(), split_.axis)).elements();
    int axis = 0;
    int64_t passed = 1;
    while (axis + 1 < shape_.ndim() && (passed < before || shape_[axis] == 1))
      passed *= shape_[axis++];
    const int64_t old_row = leader_->size() / before / from[split_.axis];
    const int64_t new_row = leader_->size() / passed / shape_[axis];
    Counts counts = partition_.counts();
    for (int64_t& count : counts) {
      if (passed != before || count * old_row % new_row != 0)
        refuse("be reshaped so that its rows mix");
      count = count * old_row / new_row;
    }
    Shape shape = shape_;
    shape[axis] = counts[partition_.rank()];
    return shared_out(graph::reshape(part(), shape), axis, std::move(counts));
  }

  /// The row-major position of each element of x among those that it is reduced with.
  static Value positions_over(const Value& x, const Reduced& over) {
    Shape places = x->shape;
    for (int axis = 0; axis < places.ndim(); ++axis)
      if (!contains(over.axes, axis)) places[axis] = 1;
    return graph::iota(places, x->device);
  }

  /// A rank's own product may be out of range although the whole is not. So each rank scales its
  /// factors by powers of two, until their product is near 1, and sends the power too.
  Value product_over(const Shape& axes) const {
    const Reduced own("", part()->shape, {axes, true});
    const Value x = cast(part(), promote(type_, DType::float64));
    const Value mantissas = scalbn(x, 0 - exponent(x));
    const Value excess = fold(Reducer::mean, binary_size(mantissas), own);
    const auto excess_of_first = [&](const graph::Argument& count) {
      return ops::apply(Op::round, {ops::apply(Op::multiply, {excess, count})});
    };
    const Value at = positions_over(x, own);
    const Value levelled = scalbn(mantissas, excess_of_first(at) - excess_of_first(at + 1));
    const Value power = fold(Reducer::sum, exponent(x), own) + excess_of_first(own.count);
    const Value mantissa =
        combination(Reducer::prod, fold(Reducer::prod, levelled, own), partition_.counts());
    return cast(scalbn(mantissa, combination(Reducer::sum, power, partition_.counts())), type_);
  }

  /// In two rounds, of which the first finds the mean.
  std::vector<Value> moments(Reducer reducer, const Reduced& over) const {
    // Two sums travel in one collective, as the parts of a complex number.
    const auto fold_both = [&](Reducer how, const Value& first, const Value& second) {
      const Value both =
          fold(how, ops::apply(Op::join_parts, {cast(first, DType::complex128), second}), over);
      return std::pair(ops::apply(Op::real, {both}), ops::apply(Op::imag, {both}));
    };
    const Value wide = cast(leader_, DType::float64);
    const auto [mean, size] = fold_both(Reducer::mean, wide, ops::abs(wide));
    const Value scale = scalbn(1, 0 - ops::clip(exponent(size), -1000, 1000));
    // The sum of the deviations makes up for the rounding of the mean.
    const Value off = wide * scale - mean * scale;
    const auto [squares, drift] = fold_both(Reducer::sum, off * off, off);
    const Value spread = maximum(squares - drift * drift / over.count, 0);
    return reducer == Reducer::moments ? std::vector{mean, spread / scale / scale}
                                       : std::vector{scale, spread};
  }

  /// In two rounds, of which the first finds the extreme value.
  Value first_extreme(Reducer reducer, const Reduced& over) const {
    const Value& x = leader_;
    const Value best = fold(reducer == Reducer::argmin ? Reducer::min : Reducer::max, x, over);
    return fold(Reducer::min, where((x == best) | isnan(x), positions_over(x, over), INT64_MAX),
                over);
  }

  DType type_;
  const Shape& shape_;
  const graph::Inputs& inputs_;
  const Value& leader_; ///< The first input that is split.
  const Split& split_;
  const graph::Partition& partition_;
};

class RankPartition : public graph::Partition {
public:
  RankPartition(Counts counts, const Transport& transport)
      : Partition(std::move(counts), transport.rank()), world_(transport.world()) {}

  Value make(DType type, const Shape& shape, const prim::Primitive& primitive,
             const graph::Inputs& inputs) const override {
    Transport::of(world_);
    return std::visit(Rules(type, shape, inputs), primitive);
  }

  std::vector<Value> reduce_to_pair(const prim::Reduce& reduce, const Value& x,
                                    const Shape& shape) const override {
    Transport::of(world_);
    return Rules(DType::float64, shape, {x}).reduced_to_pair(reduce);
  }

  Value joined(Value own, int axis, std::span<const int64_t> counts) const override {
    Transport::of(world_);
    return concatenation(std::move(own), axis, counts);
  }

private:
  std::uint16_t world_;
};

std::shared_ptr<const graph::Partition> partition_of(Counts counts) {
  return std::make_shared<RankPartition>(std::move(counts), Transport::get());
}

} // namespace

Value shared_out(Value part, int axis, Counts counts) {
  if (std::accumulate(counts.begin(), counts.end(), int64_t{0}) <= 1)
    return concatenation(std::move(part), axis, counts);
  return graph::make_split(std::move(part), {axis, partition_of(std::move(counts))});
}

} // namespace afx::mpi
