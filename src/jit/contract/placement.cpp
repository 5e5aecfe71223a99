#include "jit/contract/placement.hpp"

#include "support/reshape_maps.hpp"

#include <algorithm>
#include <numeric>

namespace afx::jit {
namespace {

/// Loops over all of a term.
struct Domain {
  SymShape loops;
  IndexMap at;
};

SymShape with_sides(SymShape batch, SymInt rows, SymInt columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

/// The axis of its weights that a weighted sum adds along.
int summed_axis(const Program& program, const Sink& sink) {
  return program[source_of(program, sink)].shape.ndim() - 1 - sink.side;
}

/// The coarsest shape that both can be split into, if there is one. They have the same size.
std::optional<SymShape> common_refinement(const SymShape& a, const SymShape& b) {
  SymShape common;
  std::array rests{squeezed(a), squeezed(b)};
  for (std::array axes{0, 0}; axes[0] < rests[0].ndim();) {
    const SymInt extent = std::min(rests[0][axes[0]], rests[1][axes[1]]);
    for (const int side : {0, 1}) {
      SymInt& rest = rests[side][axes[side]];
      if (rest % extent != 0) return std::nullopt;
      rest /= extent;
      if (rest == 1) ++axes[side];
    }
    common.push_back(extent);
  }
  return common;
}

/// A reshape, or a product, may merge axes that the work before it tells apart. So a sink may need
/// finer loops than its own. The finest come first.
std::vector<Domain> domains_for(const Program& program, const Region& region, const Sink& sink) {
  const SymShape& shape = program[source_of(program, sink)].shape;
  std::vector<Domain> domains{{shape, IndexMap::identity(shape)}};
  const auto consider = [&](const SymShape& other) {
    const std::optional<SymShape> loops =
        other.elements() == shape.elements() ? common_refinement(shape, other) : std::nullopt;
    if (!loops || loops->ndim() == squeezed(shape).ndim() ||
        std::ranges::count(domains, *loops, &Domain::loops) > 0)
      return;
    const auto rank = [](const Domain& x) { return squeezed(x.loops).ndim(); };
    domains.insert(std::ranges::upper_bound(domains, loops->ndim(), std::greater(), rank),
                   {*loops, *splitting_map(shape, *loops)});
  };
  for (const int id : region.unstored) {
    const SymShape& other = program[id].shape;
    if (other == shape || other.ndim() < 2 || shape.ndim() < 2) continue;
    // The sink may see the same matrices transposed.
    const bool has_same_matrices =
        rows_of(other) * columns_of(other) == rows_of(shape) * columns_of(shape);
    consider(has_same_matrices ? with_sides(batch_of(other), rows_of(shape), columns_of(shape))
                               : other);
  }
  return domains;
}

/// The loops that could be the column, the best first. A store can do without one.
std::vector<int> columns_for(const Program& program, const Sink& sink, const Domain& domain) {
  AxisSet axes = ~0U;
  if (sink.kind == Sink::Kind::reduction) axes = program[sink.term].as<prim::Reduce>()->axes;
  if (sink.kind == Sink::Kind::weighted_sum) axes = 1U << summed_axis(program, sink);
  std::vector<int> loops;
  const SymShape& shape = program[source_of(program, sink)].shape;
  const bool stores = sink.kind == Sink::Kind::store;
  for (const IndexMap::Link& link : domain.at.links())
    if (contains(axes, link.axis) && (stores || domain.loops[link.loop] == shape[link.axis]))
      loops.insert(loops.begin(), link.loop);
  if (stores) loops.push_back(none);
  return loops;
}

SinkPlacement in_order(const Domain& domain, int row, int column, int products) {
  std::vector<int> order;
  for (int loop = 0; loop < domain.loops.ndim(); ++loop)
    if (loop != row && loop != column && domain.loops[loop] != 1) order.push_back(loop);
  order.insert(order.end(), {row, column});
  SymShape loops;
  IndexMap renumbering;
  for (const int loop : order) {
    if (loop != none) renumbering.add(loop, loops.ndim(), 1);
    loops.push_back(loop == none ? 1 : domain.loops[loop]);
  }
  return {loops, domain.at.after(renumbering), products};
}

std::optional<SinkPlacement> place_in(const Program& program, const Region& region,
                                      const Sink& sink, const Domain& domain) {
  // A trial lowering shows which loops each factor changes with.
  TileLowering trial(program, region, with_sides(domain.loops, 1, 1));
  const int source = source_of(program, sink);
  trial.compute_here(source, domain.at);
  int other_factor = none;
  if (sink.kind == Sink::Kind::weighted_sum) {
    const int width = trial.add_loop(WeightedSumMaps::width_of(program, sink));
    other_factor = trial.factor_of(program[sink.term].operands[1 - sink.side],
                                   WeightedSumMaps(program, sink, domain.at, width).other_factor);
  }
  const auto& products = trial.form.products;
  if (!trial.is_sound() || products.empty()) return std::nullopt;
  const std::vector<AxisSet> loops = trial.nest().loops_of_values();

  for (const int column : columns_for(program, sink, domain)) {
    // One factor of each product must be the same in all columns, and the other in all rows.
    const auto suits = [&](int row) {
      const auto is_still = [&](int value, int loop) {
        return value == none || loop == none || !contains(loops[value], loop);
      };
      return is_still(other_factor, row) && std::ranges::all_of(products, [&](const auto& product) {
               const auto [left, right] = std::pair(product.left.value, product.right.value);
               return (is_still(left, column) && is_still(right, row)) ||
                      (is_still(left, row) && is_still(right, column));
             });
    };
    if (!suits(none)) continue;
    int row = none;
    for (int loop = 0; loop < domain.loops.ndim(); ++loop)
      if (loop != column && domain.loops[loop] > 1 && suits(loop) &&
          (row == none || domain.loops[loop] >= domain.loops[row]))
        row = loop;
    return in_order(domain, row, column, count_of(products));
  }
  return std::nullopt;
}

} // namespace

int source_of(const Program& program, const Sink& sink) {
  return sink.kind == Sink::Kind::store ? sink.term : program[sink.term].operands[sink.side];
}

std::optional<SinkPlacement> place(const Program& program, const Region& region, const Sink& sink) {
  for (const Domain& domain : domains_for(program, region, sink))
    if (auto placement = place_in(program, region, sink, domain)) return placement;
  return std::nullopt;
}

SymInt WeightedSumMaps::width_of(const Program& program, const Sink& sink) {
  const Sides sides(program, sink.term);
  return sink.side == 0 ? sides.columns : sides.rows;
}

WeightedSumMaps::WeightedSumMaps(const Program& program, const Sink& sink, const IndexMap& at,
                                 int width_loop)
    : result_shape(program[source_of(program, sink)].shape) {
  // The other factor and the result have their width where the weights have the summed axis, and
  // the other factor has the summed axis where the weights have their rows.
  const int summed = summed_axis(program, sink);
  const int rows = result_shape.ndim() - 2 + sink.side;
  for (const auto& [axis, loop, step] : at.links()) {
    if (axis != rows) other_factor.add(axis == summed ? rows : axis, loop, step);
    if (axis != summed) result.add(axis, loop, step);
  }
  result_shape[summed] = width_of(program, sink);
  if (result_shape[summed] == 1) return;
  other_factor.add(summed, width_loop, 1);
  result.add(summed, width_loop, 1);
}

} // namespace afx::jit
