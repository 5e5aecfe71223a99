// The table of reverse mode.

#include "graph/composite.hpp"
#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "ops/scatter.hpp"
#include "transforms/algebra.hpp"
#include "transforms/rules/adjoints.hpp"
#include "transforms/rules/factorizations.hpp"
#include "transforms/rules/reductions.hpp"
#include "transforms/rules/rules.hpp"
#include "transforms/rules/statement.hpp"
#include "transforms/transforms.hpp"

#include <afx/ops/join.hpp>
#include <afx/sparse/arithmetic.hpp>

namespace afx::transforms {
namespace {

template <class Own>
constexpr bool is_linear_in_floats =
    detail::OneOf<Own, prim::View, prim::Gather, prim::Concatenate, prim::Update, prim::Scatter,
                  composite::Totals, composite::ScatterAdd, composite::Fourier, whole::Reshape,
                  whole::Roll, whole::Pad, whole::Transfer, whole::Redistribute, whole::Check,
                  whole::Opaque>;
template <class Own>
constexpr bool is_bilinear = detail::OneOf<Own, composite::Matmul, composite::Convolve,
                                           composite::Layer, whole::SparseProduct>;

bool is_running_sum(const Step& step) {
  const auto* call = std::get_if<composite::Accumulate>(&step.operation);
  return call != nullptr && call->reducer != ir::Reducer::prod;
}

class ReverseRules {
public:
  ReverseRules(const Step& step, Inputs seeds, std::span<Cotangent* const> totals)
      : step_(step), seeds_(std::move(seeds)), seed_(seeds_[0]), totals_(totals) {}

  void operator()(const prim::Statement& /*statement*/) {
    pull_back_statement(step_, seed_, totals_);
  }
  void operator()(const prim::Call& /*call*/) {
    for (int i = 0; i < count_of(totals_); ++i)
      add(i, [&] { return chained(seed_, slope_of_call(step_, i)); });
  }

  void operator()(const prim::View& view) {
    pull_back_view(view.map, *step_.input().spec, std::move(seed_), *totals_[0]);
  }
  void operator()(whole::Reshape /*reshape*/) { add(graph::reshape(seed_, shape_of(0))); }
  void operator()(const prim::Gather& /*gather*/) { pull_back_gather(step_, seed_, *totals_[0]); }
  void operator()(const whole::Roll& roll) { add(rolled(seed_, -roll.shift, roll.axis)); }
  void operator()(const whole::Pad& pad) {
    IndexMap inside = IndexMap::identity(shape_of(0));
    for (int axis = 0; axis < pad.before.ndim(); ++axis)
      inside.add(axis, IndexMap::constant, pad.before[axis]);
    add(graph::view(seed_, inside, shape_of(0)));
  }
  void operator()(const prim::Concatenate& join) {
    for (int64_t start = 0, i = 0; i < count_of(totals_); ++i) {
      const Shape& piece = shape_of(i);
      const int64_t length = join.adds_axis ? 1 : piece[join.axis];
      add(i, [&] { return graph::reshape(narrowed(seed_, join.axis, start, length), piece); });
      start += length;
    }
  }

  void operator()(const prim::Update& update) {
    Value inside = graph::view(seed_, update.region, shape_of(1));
    add(1, [&] { return inside; });
    if (totals_[0] != nullptr)
      totals_[0]->add_outside(update.region, std::move(inside), std::move(seed_));
  }
  void operator()(const prim::Scatter& /*scatter*/) {
    const Value& offsets = step_.inputs[1].value;
    add(2, [&] {
      const Value written = gathered(graph::reshape(seed_, seed_->size()), 0, maximum(offsets, 0));
      return where(offsets >= 0, written, false);
    });
    add(0, [&] { return assigned_at(seed_, offsets, zeros(seed_->type, {}, seed_->device)); });
  }
  void operator()(const composite::ScatterAdd& call) {
    add(0, [&] { return seed_; });
    add(2, [&] { return gathered(seed_, call.axis, step_.inputs[1].value); });
  }
  void operator()(const composite::Totals& /*call*/) {
    add(1, [&] { return gathered(seed_, 0, step_.input().value); });
  }

  template <detail::OneOf<prim::Reduce, whole::Statistic> Reduction>
  void operator()(const Reduction& reduction) {
    const Shape kept = collapsed(shape_of(0), reduction.axes);
    Value seed = graph::reshape(seed_, kept);
    if constexpr (std::same_as<Reduction, whole::Statistic>) {
      add(chained(seed, weights_of(step_)));
    } else if (!is_linear_reduction(step_)) {
      add(chained(seed, conjugated(weights_of(step_))));
    } else {
      const int64_t count = shape_of(0).elements() / kept.elements();
      if (reduction.reducer == ir::Reducer::mean) seed = seed / static_cast<double>(count);
      add(broadcasted(std::move(seed), shape_of(0)));
    }
  }
  void operator()(const composite::Accumulate& call) {
    const detail::Over along{Shape(call.axis)};
    if (!is_running_sum(step_)) return by_forward_rule();
    add(mirrored(running(call.reducer, mirrored(seed_, along), call.axis), along));
  }
  void operator()(const composite::Recurrence& call) {
    const detail::Over along{Shape(call.axis)};
    Value later = mirrored(conjugated(step_.input().value), along);
    if (later->shape[call.axis] > 1) later = shifted(later, call.axis, 1, 0);
    Value by_b = mirrored(recurrence(later, mirrored(seed_, along), call.axis), along);
    add(0,
        [&] { return chained(by_b, conjugated(shifted(step_.result().value, call.axis, 1, 0))); });
    add(1, [&] { return by_b; });
  }

  void operator()(const composite::Matmul& /*call*/) {
    const Shape batch = *broadcast(batch_of(shape_of(0)), batch_of(shape_of(1)));
    const Value seed =
        graph::reshape(seed_, joined(batch, {rows_of(shape_of(0)), columns_of(shape_of(1))}));
    if (batch.ndim() == 0 && seed->size() > 0 && columns_of(shape_of(0)) > 0) {
      if (totals_[0] != nullptr) totals_[0]->add_product(1, seed, step_.inputs[1].value);
      if (totals_[1] != nullptr) totals_[1]->add_product(0, step_.input().value, seed);
      return;
    }
    add(0, [&] { return summed_product(seed, adjoint(step_.inputs[1].value), shape_of(0)); });
    add(1, [&] { return summed_product(adjoint(step_.input().value), seed, shape_of(1)); });
  }
  void operator()(const whole::SparseProduct& product) {
    add(0, [&] { return adjoint_by_entries(step_, seed_); });
    add(1, [&] {
      return sparse_product(transposed(with_entries(product, step_.input().value), true), seed_);
    });
  }
  void operator()(const composite::Convolve& /*call*/) {
    add(0, [&] { return adjoint_by_signal(step_, seed_); });
    add(1, [&] { return adjoint_by_filter(step_, seed_); });
  }
  void operator()(const composite::Layer& call) {
    std::array<Value, 3> slots;
    slots[call.result] = seed_;
    for (const int i : {0, 1}) slots[call.slot_of(i)] = step_.inputs[i].value;
    for (const int i : {0, 1})
      add(i, [&] {
        composite::Layer back = call;
        back.result = static_cast<composite::Layer::Slot>(call.slot_of(i));
        return graph::record(back, {slots[back.slot_of(0)], slots[back.slot_of(1)]},
                             {seed_->type, shape_of(i)});
      });
  }
  void operator()(const composite::Fourier& /*call*/) { add(adjoint_of_fourier(step_, seed_)); }

  void operator()(const composite::Sort& /*sort*/) { by_forward_rule(); }
  void operator()(const composite::Ranked& /*call*/) { by_forward_rule(); }
  void operator()(const composite::Factorize& /*call*/) {
    if (const std::optional<Values> terms = cotangents_of_system(step_, seed_)) add_each(*terms);
    else by_forward_rule();
  }

  void operator()(whole::Transfer /*transfer*/) {
    add(moved_to(seed_, step_.input().spec->device));
  }
  void operator()(const whole::Redistribute& /*how*/) { add(seed_); }
  void operator()(const whole::Check& /*check*/) { add(seed_); }
  void operator()(const whole::Custom& /*custom*/) {
    // The results themselves vary if the function has captured something that does.
    Values terms(seeds_.begin(), seeds_.end());
    for (Value& term : custom_cotangents(step_, terms)) terms.push_back(std::move(term));
    add_each(terms);
  }
  void operator()(const whole::Opaque& opaque) { refuse_derivative(opaque.name); }

  /// Their results have no cotangents.
  template <detail::OneOf<prim::Iota, composite::LastMentions, composite::Greatest,
                          whole::IndexCheck, whole::StopGradient>
                Constant>
  void operator()(const Constant& /*operation*/) {}

private:
  const Shape& shape_of(int64_t input) const { return step_.inputs[input].shape(); }

  void add(Value term) { totals_[0]->add(std::move(term)); }
  template <class Term> void add(int64_t input, Term term) {
    if (totals_[input] != nullptr) totals_[input]->add(term());
  }
  void add_each(const Values& terms) {
    for (int i = 0; i < count_of(terms); ++i)
      if (!is_null(terms[i])) add(i, [&] { return terms[i]; });
  }

  /// A product whose batch is summed, for a single matrix of `shape`, is one long product.
  static Value summed_product(Value a, const Value& b, const Shape& shape) {
    const Shape batch = *broadcast(batch_of(a->shape), batch_of(b->shape));
    if (batch.elements() == 1 || batch_of(shape).elements() != 1) return matmul(a, b);
    const int64_t inner = batch.elements() * columns_of(a->shape);
    const auto as_rows = [&](const Value& x) {
      return graph::reshape(
          broadcasted(x, joined(batch, {rows_of(x->shape), columns_of(x->shape)})),
          {inner, columns_of(x->shape)});
    };
    return graph::reshape(
        matmul(transposed(as_rows(transposed(std::move(a), false)), false), as_rows(b)), shape);
  }

  /// The forward rule is linear in the tangents, so its own reverse is this rule.
  void by_forward_rule() {
    Values zeros;
    for (const StepArray& input : step_.inputs) zeros.push_back(filled_in({}, *input.spec));
    const auto linear = [&](const Values& given) {
      Inputs tangents;
      for (std::size_t i = 0; i < given.size(); ++i)
        tangents.push_back(step_.inputs[i].varies ? given[i] : Value());
      tangents = forward_rule(step_, std::move(tangents));
      tangents.resize(step_.results.size());
      Values results;
      for (std::size_t i = 0; i < tangents.size(); ++i)
        results.push_back(filled_in(tangents[i], *step_.results[i].spec));
      return results;
    };
    add_each(pull_back(linear, std::move(zeros), Values(seeds_.begin(), seeds_.end())));
  }

  const Step& step_;
  Inputs seeds_;
  Value& seed_; ///< That of the first result.
  std::span<Cotangent* const> totals_;
};

} // namespace

SmallVector<int> needed_by_reverse_rule(const Step& step) {
  return std::visit(
      [&]<class Own>(const Own& /*operation*/) {
        if (std::same_as<Own, prim::Statement>) return needed_by_statement(step);
        SmallVector<int> positions;
        if (is_linear_reduction(step) || is_running_sum(step)) return positions;
        const int inputs = count_of(step.inputs);
        for (int i = 0; i < inputs + count_of(step.results); ++i)
          if (is_linear_in_floats<Own> ? i < inputs && !is_inexact(step.inputs[i].type())
              : is_bilinear<Own>       ? i < inputs && step.inputs[1 - i].varies
                                       : i < inputs || !std::same_as<Own, prim::Call>)
            positions.push_back(i);
        return positions;
      },
      step.operation);
}

void reverse_rule(const Step& step, Inputs seeds, std::span<Cotangent* const> totals) {
  std::visit(ReverseRules(step, std::move(seeds), totals), step.operation);
}

Values custom_cotangents(const Step& step, const Values& seeds) {
  const std::span arguments =
      std::span(step.inputs.data(), step.inputs.size()).subspan(seeds.size());
  Values all;
  for (const StepArray& argument : arguments) all.push_back(argument.value);
  for (const StepArray& result : step.results) all.push_back(result.value);
  for (std::size_t i = 0; i < seeds.size(); ++i)
    all.push_back(filled_in(seeds[i], *step.results[i].spec));
  Values terms = std::get<whole::Custom>(step.operation).backward(std::move(all));

  // It may leave out the last arguments, if nothing needs their cotangents.
  const auto varies = [](const StepArray& argument) { return argument.varies; };
  if (terms.size() > arguments.size() ||
      std::ranges::any_of(arguments.subspan(terms.size()), varies))
    fail<ValueError>("custom_vjp: the backward function gives {} arrays for {} in the arguments",
                     terms.size(), arguments.size());
  for (std::size_t i = 0; i < terms.size(); ++i)
    if (arguments[i].varies && terms[i]->shape != arguments[i].shape())
      fail<ShapeError>(
          "custom_vjp: the backward function gives shape {} for an argument of shape {}",
          text(terms[i]->shape), text(arguments[i].shape()));
  for (const StepArray& argument : arguments.subspan(terms.size()))
    terms.push_back(argument.spec->zeros());
  return terms;
}

} // namespace afx::transforms
