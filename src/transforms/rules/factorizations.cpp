#include "transforms/rules/factorizations.hpp"

#include "ops/gather.hpp"
#include "transforms/rules/matrices.hpp"
#include "transforms/transforms.hpp"

#include <afx/transforms/derivatives.hpp>

namespace afx::transforms {
namespace {

using Problem = composite::Factorize::Problem;

/// One call, with its operands in the type that it is solved in, and vectors as columns.
class Factorization {
public:
  explicit Factorization(const Step& step)
      : step_(step), call_(std::get<composite::Factorize>(step.operation)), solver_(call_),
        a_(cast(step.input().value, call_.type)),
        has_vector_(step.inputs.size() > 1 && step.inputs.back().shape().ndim() == 1) {}

  Inputs tangents(const Inputs& given) const {
    if (const Function definition = definition_of_call()) {
      Values operands;
      for (const StepArray& input : step_.inputs) operands.push_back(input.value);
      const Values own = push_forward(definition, operands, {given.begin(), given.end()});
      return {own.begin(), own.end()};
    }
    const Value da = is_null(given[0]) ? Value() : cast(given[0], call_.type);
    switch (call_.problem) {
    case Problem::lu: return tangents_of_lu(solver_, result(0), result(1), result(2), da);
    case Problem::cholesky: return {tangent_of_cholesky(solver_, result(0), da)};
    case Problem::qr: return tangents_of_qr(solver_, a_, result(0), result(1), da);
    case Problem::svd: return tangents_of_svd(result(0), result(1), result(2), da);
    case Problem::eigh: return tangents_of_eigh(result(0), result(1), da);
    case Problem::eig: return tangents_of_eig(solver_, result(0), result(1), da);
    case Problem::inverse: return {negated(matmul(result(0), matmul(da, result(0))))};
    case Problem::pseudo_inverse: return {tangent_of_pseudo_inverse(a_, result(0), da)};
    case Problem::exponential: return {tangent_of_exponential(a_, da)};
    case Problem::determinant: return {trace_of_product(adjugate_of(solver_, a_), da)};
    case Problem::log_determinant: {
      // A singular matrix is no error for slogdet, and so gives NaN here.
      const Value change = trace_of_product(inverse(a_, detail::Choices(with_status))[0], da);
      const Value size = real_part(change);
      return {is_complex(call_.type) ? chained(change - size, result(0)) : Value(), size};
    }
    default: return {tangent_of_solution(da, given.back())};
    }
  }

  std::optional<Values> cotangents(const Value& seed) const {
    if (call_.problem == Problem::exponential)
      return Values{tangent_of_exponential(adjoint(a_), seed)};
    if (call_.problem != Problem::solve && call_.problem != Problem::triangular_solve)
      return std::nullopt;
    const Value by_b = divided(adjoint(a_), Solver::opposite(call_.triangle), as_columns(seed));
    Value by_a;
    if (step_.input().varies)
      by_a = read_part(negated(matmul(by_b, adjoint(as_columns(result(0))))));
    return Values{by_a, as_given(by_b)};
  }

private:
  const Value& result(int position) const { return step_.results[position].value; }
  Value as_columns(const Value& x) const { return has_vector_ ? down(x) : x; }
  Value as_given(const Value& x) const {
    return has_vector_ ? graph::reshape(x, std::span(x->shape.begin(), x->shape.end() - 1)) : x;
  }

  Value read_part(Value a) const {
    return call_.problem == Problem::solve ? a : part_of(std::move(a), call_.triangle);
  }
  Value divided(Value a, Triangle part, Value b) const {
    return call_.problem == Problem::solve ? solver_.solve(std::move(a), std::move(b))
                                           : solver_.from_left(std::move(a), part, std::move(b));
  }
  Value tangent_of_solution(const Value& da, const Value& db) const {
    Value change = is_null(db) ? Value() : as_columns(db);
    if (!is_null(da)) change = plus(change, negated(matmul(read_part(da), as_columns(result(0)))));
    return as_given(divided(a_, call_.triangle, change));
  }

  /// The same results from other operations, if that is how it gets its derivative.
  Function definition_of_call() const {
    const detail::Choices& choices = call_.choices;
    const auto of_matrix = [this](auto results_for) -> Function {
      return [this, results_for](const Values& in) -> Values {
        return results_for(cast(in[0], call_.type));
      };
    };
    const auto of_system = [this](auto solution_for) -> Function {
      return [this, solution_for](const Values& in) -> Values {
        return {as_given(solution_for(cast(in[0], call_.type), as_columns(in.back())))};
      };
    };
    switch (call_.problem) {
    case Problem::svd:
      if (call_.vectors) return {};
      return of_matrix([&](const Value& a) { return Values{svd_factors(a, true, choices)[1]}; });
    case Problem::eigh:
      if (call_.vectors) return {};
      return of_matrix([&](const Value& a) { return Values{eigh_factors(a, true, choices)[0]}; });
    case Problem::eig:
      if (call_.vectors) return {};
      return of_matrix(
          [&](const Value& a) { return Values{in_own_order(eig_factors(a, true, choices)[0])}; });
    case Problem::packed_lu:
      return of_matrix([&](const Value& a) {
        const detail::Outcome factors = lu_factors(a, choices);
        return Values{resized(lower(factors[1], -1), a->shape) + resized(factors[2], a->shape)};
      });
    case Problem::sketched_svd:
      return of_matrix([&](const Value& a) { return leading_triplets(a); });
    case Problem::norm: return of_matrix([&](const Value& a) { return Values{norm_of(a)}; });
    case Problem::condition:
      return of_matrix([&](const Value& a) { return Values{condition_of(a)}; });
    case Problem::least_squares:
      return of_system([&](const Value& a, const Value& b) {
        if (!a->is_split) return matmul(pseudo_inverse(a, choices)[0], b);
        const detail::Outcome factors = qr_factors(a, solver_.choices);
        return matmul(pseudo_inverse(factors[1], choices)[0], matmul(adjoint(factors[0]), b));
      });
    case Problem::cholesky_solve:
      return of_system([&](const Value& l, const Value& b) {
        return solver_.from_left(adjoint(l), Triangle::upper,
                                 solver_.from_left(l, Triangle::lower, b));
      });
    case Problem::lu_solve:
      return of_system([&](const Value& packed, const Value& b) {
        const Value unit = broadcasted(identity_like(packed), packed->shape);
        const Value swaps = solution_from_lu(unit, step_.inputs[1].value, unit, solver_.choices)[0];
        const Value l = where(is_on_diagonal(packed), true, packed);
        return solver_.from_left(packed, Triangle::upper,
                                 solver_.from_left(l, Triangle::lower, matmul(swaps, b)));
      });
    default: return {};
    }
  }

  /// A routine may order the eigenvalues differently when it finds the vectors too.
  Value in_own_order(const Value& values) const {
    const int last = values->shape.ndim() - 1;
    const Value distances = abs(down(result(0)) - across(values));
    const Value nearest = fold_along(last + 1, ir::Reducer::argmin, distances, false);
    const Value is_alike = fold_along(last, ir::Reducer::min,
                                      abs(result(0) - values) <=
                                          fold_along(last + 1, ir::Reducer::min, distances, false));
    return where(is_alike, values, gathered_by_line(values, last, nearest));
  }

  /// The exact ones, with the phases of those that were found.
  Values leading_triplets(const Value& a) const {
    const detail::Outcome all = svd_factors(a, true, solver_.choices);
    const Value u = columns_between(all[0], 0, call_.rank);
    const Value overlaps =
        fold_along(u->shape.ndim() - 2, ir::Reducer::sum, conjugated(u) * result(0));
    const Value phases = held_constant(apply(Op::sign, {overlaps}));
    return {u * phases, columns_between(all[1], 0, call_.rank),
            rows_between(all[2], 0, call_.rank) * adjoint(phases)};
  }

  Value singular_values(const Value& a) const { return svd_factors(a, false, solver_.choices)[0]; }
  Value total_of(const Value& values) const {
    return fold_along(-1, call_.norm == Norm::nuclear ? ir::Reducer::sum : ir::Reducer::max, values,
                      false);
  }
  Value norm_of(const Value& a) const {
    if (call_.norm == Norm::frobenius) return reduced(detail::Reduction::norm, a, {Shape(-2, -1)});
    if (call_.norm == Norm::two || call_.norm == Norm::nuclear) return total_of(singular_values(a));
    return total_of(fold_along(call_.norm == Norm::one ? -2 : -1, ir::Reducer::sum, abs(a), false));
  }
  Value condition_of(const Value& a) const {
    if (call_.norm != Norm::two && call_.norm != Norm::nuclear)
      return norm_of(a) * norm_of(inverse(a, detail::Choices(with_status))[0]);
    const Value s = singular_values(a);
    return total_of(s) * total_of(1 / s);
  }

  const Step& step_;
  const composite::Factorize& call_;
  Solver solver_;
  Value a_;
  bool has_vector_;
};

} // namespace

Inputs tangents_of_factorization(const Step& step, const Inputs& tangents) {
  return Factorization(step).tangents(tangents);
}

std::optional<Values> cotangents_of_system(const Step& step, const Value& seed) {
  return Factorization(step).cotangents(seed);
}

} // namespace afx::transforms
