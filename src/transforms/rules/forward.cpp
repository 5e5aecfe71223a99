// The table of forward mode.

#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "support/number.hpp"
#include "transforms/algebra.hpp"
#include "transforms/rules/factorizations.hpp"
#include "transforms/rules/reductions.hpp"
#include "transforms/rules/rules.hpp"
#include "transforms/rules/statement.hpp"
#include "transforms/transforms.hpp"

#include <afx/ops/sort.hpp>

namespace afx::transforms {
namespace {

class ForwardRules {
public:
  ForwardRules(const Step& step, Inputs tangents) : step_(step), tangents_(std::move(tangents)) {}

  Inputs operator()(const prim::Statement& /*statement*/) {
    return {tangent_of_statement(step_, tangents_)};
  }
  Inputs operator()(const prim::Call& /*call*/) {
    Value total;
    for (int i = 0; i < count_of(tangents_); ++i)
      if (!is_null(tangents_[i]))
        total = plus(total, chained(tangents_[i], slope_of_call(step_, i)));
    return {total};
  }

  /// These are linear in all their floating inputs together.
  template <detail::OneOf<prim::View, prim::Gather, prim::Concatenate, prim::Update, prim::Scatter,
                          composite::Totals, composite::ScatterAdd, composite::Fourier,
                          whole::Reshape, whole::Roll, whole::Transfer, whole::Redistribute>
                Linear>
  Inputs operator()(const Linear& /*operation*/) {
    return of_tangents();
  }
  Inputs operator()(const whole::Pad& pad) {
    return {padded_to(tangents_[0], pad.before, step_.result().shape(),
                      cast_number(0, pad.filler.type))};
  }
  Inputs operator()(const whole::Check& /*check*/) { return {tangents_[0]}; }

  /// These are linear in each of their two inputs.
  template <
      detail::OneOf<composite::Matmul, composite::Convolve, composite::Layer, whole::SparseProduct>
          Bilinear>
  Inputs operator()(const Bilinear& /*operation*/) {
    Value total;
    if (!is_null(tangents_[0])) total = perform(step_, {tangents_[0], step_.inputs[1].value})[0];
    if (is_null(tangents_[1])) return {total};
    return {plus(total, perform(step_, {step_.input().value, tangents_[1]})[0])};
  }

  template <detail::OneOf<prim::Reduce, whole::Statistic> Reduction>
  Inputs operator()(const Reduction& reduction) {
    if (is_linear_reduction(step_)) return of_tangents();
    const Value weights = weights_of(step_);
    const Value tangent = effective_tangent(step_, tangents_[0]);
    const Value terms = std::same_as<Reduction, prim::Reduce>
                            ? chained(tangent, weights)
                            : real_part(chained(tangent, conjugated(weights)));
    return {graph::reshape(summed_to(terms, collapsed(terms->shape, reduction.axes)),
                           step_.result().shape())};
  }
  Inputs operator()(const composite::Accumulate& call) {
    if (call.reducer != ir::Reducer::prod) return of_tangents();
    const Value earlier = shifted(step_.result().value, call.axis, 1, 1);
    return {recurrence(step_.input().value, chained(tangents_[0], earlier), call.axis)};
  }
  Inputs operator()(const composite::Recurrence& call) {
    Value terms = tangents_[1];
    if (!is_null(tangents_[0]))
      terms = plus(terms, chained(tangents_[0], shifted(step_.result().value, call.axis, 1, 0)));
    return {recurrence(step_.input().value, terms, call.axis)};
  }

  Inputs operator()(const composite::Sort& sort) {
    return {
        gathered_by_line(tangents_[0], sort.axis, sorting_order(step_.input().value, sort.axis))};
  }
  Inputs operator()(const composite::Ranked& call) {
    const int last = step_.input().shape().ndim() - 1;
    const Value order = sorting_order(step_.input().value, last);
    Inputs results;
    for (const int64_t rank : call.ranks)
      results.push_back(gathered_by_line(tangents_[0], last, narrowed(order, last, rank, 1)));
    return results;
  }

  Inputs operator()(const composite::Factorize& /*call*/) {
    return tangents_of_factorization(step_, tangents_);
  }

  /// The user's rule is linear in the cotangents, and its adjoint is the forward rule.
  Inputs operator()(const whole::Custom& /*custom*/) {
    const auto arguments = tangents_.begin() + count_of(step_.results);
    Values zeros;
    for (const StepArray& result : step_.results) zeros.push_back(result.spec->zeros());
    const Values own =
        pull_back([&](const Values& seeds) { return custom_cotangents(step_, seeds); }, zeros,
                  Values(arguments, tangents_.end()));
    Inputs results;
    for (std::size_t i = 0; i < own.size(); ++i) results.push_back(plus(own[i], tangents_[i]));
    return results;
  }

  /// No tangent reaches these, or their results have none.
  template <detail::OneOf<prim::Iota, composite::LastMentions, composite::Greatest,
                          whole::IndexCheck, whole::StopGradient, whole::Opaque>
                Constant>
  Inputs operator()(const Constant& /*operation*/) {
    return {};
  }

private:
  Inputs of_tangents() {
    for (std::size_t i = 0; i < tangents_.size(); ++i)
      if (const StepArray& input = step_.inputs[i]; is_null(tangents_[i]))
        tangents_[i] = is_inexact(input.type()) ? filled_in({}, *input.spec) : input.value;
    return perform(step_, std::move(tangents_));
  }

  const Step& step_;
  Inputs tangents_;
};

} // namespace

Inputs forward_rule(const Step& step, Inputs tangents) {
  return std::visit(ForwardRules(step, std::move(tangents)), step.operation);
}

} // namespace afx::transforms
