// The public transformations: their checks, and the zeros that stand for what is null.

#include "graph/split.hpp"
#include "transforms/transforms.hpp"

#include <afx/transforms/derivatives.hpp>
#include <afx/transforms/vmap.hpp>

#include <numeric>

namespace afx {
namespace transforms {
namespace {

/// Checks tangents or cotangents against the arrays that they belong to.
Values fitting(const char* operation, const Tape& tape, std::span<const int> variables,
               Values given) {
  if (given.size() != variables.size())
    fail<ShapeError>("{}: {} arrays are given for a tree of {}", operation, given.size(),
                     variables.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Spec& spec = *tape.variables()[variables[i]].spec;
    if (given[i]->shape != spec.shape)
      fail<ShapeError>("{}: shape {} is given for an array of shape {}", operation,
                       text(given[i]->shape), text(spec.shape));
    graph::require_same_device(operation, spec.device, given[i]->device);
    if (is_complex(given[i]->type) && !is_complex(spec.type))
      fail<ValueError>("{}: {} is given for an array of {}", operation, text(given[i]->type),
                       text(spec.type));
    given[i] = cast(std::move(given[i]), spec.type);
  }
  return given;
}

Values gradients_of(const Tape& tape, Values held, const Values& seeds) {
  Values gradients = pull_back(tape, std::move(held), seeds);
  for (std::size_t i = 0; i < gradients.size(); ++i)
    gradients[i] = filled_in(std::move(gradients[i]), *tape.variables()[i].spec);
  return gradients;
}

class Pullback final : public detail::FlatFunction {
public:
  Pullback(const Function& f, Values& values) : tape_(Tape::Purpose::reverse, f, values) {}

  Values operator()(Values seeds) override {
    return gradients_of(tape_, tape_.held,
                        fitting("vjp", tape_, tape_.results(), std::move(seeds)));
  }

private:
  Tape tape_;
};

} // namespace

Value filled_in(Value x, const Spec& spec) {
  x = is_null(x) ? spec.zeros() : cast(std::move(x), spec.type);
  if (spec.partition == nullptr || x->is_split) return x;
  // Meeting a split array splits it.
  Shape part = spec.shape;
  part[spec.split_axis] = spec.partition->count();
  return where(graph::make_split(graph::constant(true, part, spec.device),
                                 {spec.split_axis, spec.partition}),
               x, x);
}

} // namespace transforms

using namespace transforms;

void detail::refuse_unlike_trees() {
  throw ShapeError("tree_map: the trees differ in their lengths or their keys");
}

detail::Values detail::value_and_gradients(FlatFunction& f, Values xs) {
  Tape tape(Tape::Purpose::reverse, std::ref(f), xs);
  const Value y = std::move(xs[0]);
  if (y->size() != 1)
    fail<ShapeError>("grad: the function gives shape {}, and not one number; write sum(y), or use "
                     "jacobian",
                     text(y->shape));
  Values all = gradients_of(tape, std::move(tape.held),
                            {graph::constant(convert(1, y->type), y->shape, y->device)});
  all.insert(all.begin(), graph::reshape(y, {}));
  return all;
}

detail::Linearized detail::linearized(FlatFunction& f, Values xs) {
  auto back = std::make_shared<Pullback>(std::ref(f), xs);
  return {std::move(xs), std::move(back)};
}

detail::Values detail::values_and_tangents(FlatFunction& f, const Values& xs, Values tangents) {
  Values example = xs;
  const Tape tape(Tape::Purpose::repeat, std::ref(f), example);
  example.clear();
  std::vector<int> arguments(xs.size());
  std::iota(arguments.begin(), arguments.end(), 0);
  auto [all, slopes] = push_forward(tape, xs, fitting("jvp", tape, arguments, std::move(tangents)));
  for (std::size_t i = 0; i < slopes.size(); ++i)
    all.push_back(filled_in(std::move(slopes[i]), *tape.variables()[tape.results()[i]].spec));
  return all;
}

detail::Values detail::mapped_over_rows(FlatFunction& f, const Values& xs) {
  return map_rows(std::ref(f), xs);
}

detail::Values detail::checkpointed(FlatFunction& f) {
  const CheckpointScope scope;
  return f({});
}

detail::Values detail::with_backward(const Values& results, const Values& arguments,
                                     const std::shared_ptr<FlatFunction>& backward) {
  Inputs inputs(results.begin(), results.end());
  inputs.insert(inputs.end(), arguments.begin(), arguments.end());
  if (results.empty() || !graph::is_any_observed(inputs)) return results;
  return graph::observe(
      whole::Custom{[backward](Values all) { return (*backward)(std::move(all)); }}, inputs,
      [&] { return results; });
}

detail::Value detail::held_constant(const Value& x) {
  return graph::is_observed(x) ? graph::observe(whole::StopGradient(), {x}, [&] { return x; }) : x;
}

} // namespace afx
