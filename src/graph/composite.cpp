#include "graph/composite.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/observe.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <fmt/format.h>

namespace afx::graph {
namespace {

constinit thread_local int lowerings = 0;

/// Observers have seen the operation whole, and its route follows the options of its line.
class Lowering {
public:
  explicit Lowering(const CompositeCall& recording) : settings_(recording.settings) { ++lowerings; }
  ~Lowering() { --lowerings; }
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;

private:
  ScopedSettings settings_;
  Unobserved unobserved_;
};

bool can_fail(const composite::Operation& operation) {
  const auto* factorize = std::get_if<composite::Factorize>(&operation);
  return factorize != nullptr && (!factorize->choices.reports ||
                                  factorize->problem == composite::Factorize::Problem::lu_solve);
}

bool must_lower_now(const composite::Operation& operation, const Inputs& inputs,
                    std::span<const ArrayType> results) {
  const int64_t most =
      std::holds_alternative<composite::Factorize>(operation) ? ir::longest_solver_side : INT64_MAX;
  const auto is_awkward = [&](const Shape& shape) {
    return shape.elements() == 0 || shape.elements() > most;
  };
  return std::ranges::any_of(inputs,
                             [&](const Value& x) { return x->is_split || is_awkward(x->shape); }) ||
         std::ranges::any_of(results, is_awkward, &ArrayType::shape);
}

/// Gives a pending node the definition of an equal value.
void splice(Node& node, Value value) {
  if (value->type != node.type || value->shape != node.shape)
    throw std::logic_error(fmt::format("afx lowered {} {} to {} {}", text(node.type),
                                       text(node.shape), text(value->type), text(value->shape)));
  SmallVector<Value, 4> views;
  for (Node& reader : node.readers)
    if (reader.is<prim::View>()) views.push_back(share(reader));
  const bool is_row_major =
      value->is_pending() ? !value->is<prim::View>() : value->layout().is_row_major();
  if (!is_row_major &&
      std::ranges::any_of(views, [](const Value& x) { return x->as<prim::View>()->is_flat; }))
    value = dense_copy(std::move(value));

  if (!value->is_pending()) return node.store(value->stored());
  if (value->references > 1 && !value->is<prim::View>()) {
    node.define(prim::View{IndexMap::identity(node.shape)}, {std::move(value)});
  } else {
    Form form = value->form;
    Inputs inputs = value->inputs;
    node.marks = value->marks;
    value = {}; // If it is a Result, this frees its place in the tuple.
    node.define(std::move(form), std::move(inputs));
  }
  if (const auto* inner = node.as<prim::View>()) // The source of a view is never another.
    for (const Value& view : views)
      view->define(composed(*inner, *view->as<prim::View>()), Inputs(node.inputs));
}

} // namespace

std::vector<Value> record(composite::Operation operation, Inputs inputs,
                          std::span<const ArrayType> results) {
  if (is_any_observed(inputs))
    return observe(std::visit([](const auto& own) { return Operation(own); }, operation), inputs,
                   [&] { return record(operation, inputs, results); });
  if (must_lower_now(operation, inputs, results)) return lowered(operation, inputs);
  for (const Value& input : inputs) limit_backlog_of_operand(input);

  const runtime::Lock lock;
  const bool has_check = can_fail(operation);
  const bool may_be_tiled =
      std::holds_alternative<composite::Matmul>(operation) &&
      results[0].shape.elements() >=
          std::max(ir::Contraction::least_size, inputs[0]->size() + inputs[1]->size());
  const auto recording =
      std::make_shared<CompositeCall>(CompositeCall{std::move(operation), Settings::current()});
  const Device device = inputs[0]->device;
  std::vector<ArrayType> types(results.begin(), results.end());
  if (has_check) types.push_back({DType::int32, {}});
  std::vector<Value> values = results_of(
      make_node(DType::boolean, {}, device, Composite{recording}, std::move(inputs)), types);
  if (may_be_tiled) values[0]->product_size = values[0]->size();
  if (has_check) {
    Value status = std::move(values.back());
    values.pop_back();
    recording->check = add_check(values, std::move(status), nullptr);
  }
  return values;
}

void lower_composite(Node& node) {
  const std::shared_ptr<const CompositeCall> recording = node.as<Composite>()->recording;
  if (recording == nullptr) return;
  const Lowering lowering(*recording);
  std::vector<Value> values = lowered(recording->operation, Inputs(node.inputs));
  for (const Value& value : values) {
    await(*value);
    settle(*value);
  }
  if (std::exchange(node.as<Composite>()->recording, nullptr) == nullptr)
    return; // Another thread was faster.

  if (detail::options().debug >= 5)
    log_line(fmt::format("lowered {}", name_of(recording->operation)));
  if (const std::shared_ptr<Check> check = recording->check.lock())
    check->stand_for(values, node.checks);
  // The route's checks replace the operation's status. Whoever still holds that must get a value.
  if (values.size() < node.results.size() && node.results.back() != nullptr)
    values.push_back(constant(std::int32_t{0}, {}, node.device));
  for (std::size_t i = 0; i < values.size(); ++i)
    if (Node* result = node.results[i]) splice(*share(*result), std::move(values[i]));
}

bool is_lowering() { return lowerings > 0; }

} // namespace afx::graph
