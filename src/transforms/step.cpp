#include "transforms/step.hpp"

#include "graph/backlog.hpp"
#include "graph/checks.hpp"
#include "graph/composite.hpp"
#include "graph/split.hpp"
#include "graph/write.hpp"
#include "ops/gather.hpp"
#include "transforms/algebra.hpp"

#include <afx/ops/join.hpp>
#include <afx/sparse/arithmetic.hpp>
#include <afx/transforms/derivatives.hpp>

namespace afx::transforms {
namespace {

class Performer {
public:
  Performer(Inputs inputs, std::span<const graph::ArrayType> results, Device device)
      : inputs_(std::move(inputs)), results_(results), shape_(results[0].shape), device_(device) {}

  Inputs operator()(prim::Iota /*iota*/) { return {graph::iota(shape_, device_)}; }
  Inputs operator()(const prim::Statement& statement) {
    for (const Value& input : inputs_) graph::limit_backlog_of_operand(input);
    return {graph::sealed(graph::statement({statement.code.data(), statement.code.size()},
                                           {statement.numbers.data(), statement.numbers.size()},
                                           all(), shape_, device_))};
  }
  Inputs operator()(const prim::Call& call) { return {graph::call(*call.function, all())}; }
  Inputs operator()(const prim::View& view) { return {graph::viewed(take(0), view, shape_)}; }
  Inputs operator()(const prim::Gather& gather) {
    return {graph::gather(take(0), gather.map, gather.axes, all().subspan(1), shape_)};
  }
  Inputs operator()(const prim::Concatenate& how) {
    return {graph::concatenate(how, all(), shape_)};
  }
  Inputs operator()(const prim::Reduce& reduce) {
    return {graph::reduce(reduce.reducer, take(0), reduce.axes, shape_)};
  }
  Inputs operator()(const prim::Update& update) {
    const Shape region = inputs_[1]->shape;
    return {graph::overwritten(take(0), update.region, region, take(1))};
  }
  Inputs operator()(const prim::Scatter& scatter) {
    return {graph::scatter(scatter.how, take(0), take(1), take(2))};
  }

  Inputs operator()(const composite::Matmul& /*matmul*/) {
    return {matrix_product(take(0), take(1), shape_)};
  }
  template <class C>
    requires std::constructible_from<composite::Operation, C>
  Inputs operator()(const C& call) {
    const Values results = graph::record(call, std::move(inputs_), results_);
    return {results.begin(), results.end()};
  }

  Inputs operator()(whole::Reshape /*reshape*/) { return {graph::reshape(take(0), shape_)}; }
  Inputs operator()(const whole::Statistic& statistic) {
    const detail::Over over{listed(statistic.axes), false, statistic.ddof};
    return {graph::reshape(reduced(statistic.reduction, take(0), over), shape_)};
  }
  Inputs operator()(const whole::Roll& roll) {
    return {detail::rolled(inputs_[0], roll.shift, roll.axis)};
  }
  Inputs operator()(const whole::Pad& pad) {
    return {padded_to(take(0), pad.before, shape_, pad.filler)};
  }
  Inputs operator()(const whole::SparseProduct& product) {
    return {sparse_product(with_entries(product, take(0)), take(1))};
  }
  Inputs operator()(whole::Transfer /*transfer*/) { return {moved_to(take(0), device_)}; }
  Inputs operator()(const whole::Redistribute& how) { return {how.apply(take(0))}; }
  Inputs operator()(const whole::IndexCheck& check) {
    return {graph::with_index_check(inputs_[0], check.extent, check.raise)};
  }
  Inputs operator()(const whole::Check& check) {
    return {graph::checked(inputs_[0], inputs_[1], check.raise)};
  }
  Inputs operator()(whole::StopGradient /*stop*/) { return {held_constant(inputs_[0])}; }
  Inputs operator()(const whole::Custom& custom) {
    const Values results = graph::observe(custom, inputs_, [&] {
      return Values(inputs_.begin(), inputs_.begin() + std::ssize(results_));
    });
    return {results.begin(), results.end()};
  }
  Inputs operator()(const whole::Opaque& opaque) {
    throw std::logic_error(fmt::format("afx tried to repeat {}", opaque.name));
  }

private:
  Value take(int position) { return std::move(inputs_[position]); }
  std::span<Value> all() { return {inputs_.data(), inputs_.size()}; }

  Inputs inputs_;
  std::span<const graph::ArrayType> results_;
  const Shape& shape_;
  Device device_;
};

} // namespace

Spec::Spec(const Value& x) : type(x->type), device(x->device), shape(x->shape) {
  if (const graph::Split* split = graph::split_of(x)) {
    split_axis = split->axis;
    partition = split->partition;
  }
}

Inputs perform(const Operation& operation, Inputs inputs, std::span<const graph::ArrayType> results,
               Device device) {
  return std::visit(Performer(std::move(inputs), results, device), operation);
}

Inputs perform(const Step& step, Inputs inputs) {
  SmallVector<graph::ArrayType, 1> types;
  for (const StepArray& result : step.results) types.push_back({result.type(), result.shape()});
  return perform(step.operation, std::move(inputs), {types.data(), types.size()},
                 step.result().spec->device);
}

} // namespace afx::transforms
