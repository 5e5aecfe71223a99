#include "check.hpp"

#include "record.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bench::random {
namespace {

using Complexes = afx::Array<std::complex<double>>;

/// Relative, and set by the coarsest type that the formula passes through.
double tolerance_of(const Term& formula) {
  static const std::map<DType, double> tolerances{{DType::bfloat16, 3e-2},
                                                  {DType::float16, 4e-3},
                                                  {DType::float32, 1e-4},
                                                  {DType::float64, 1e-10}};
  double tolerance = 0;
  for (const Term* term : terms_of(formula))
    if (term->form != Term::Form::number && is_inexact(term->type))
      tolerance = std::max(tolerance, tolerances.at(real_type(term->type)));
  return tolerance;
}

/// Whether a comparison, an argmax or a cast to integers sees a rounded sum. The order of the sum
/// may then decide a near tie either way.
bool may_tie(const Term& formula) {
  const auto is_rounded_sum = [](const Term* term) {
    return is_inexact(term->type) &&
           (term->form == Term::Form::reduction || term->form == Term::Form::scan);
  };
  return std::ranges::any_of(terms_of(formula), [&](const Term* term) {
    return !is_inexact(term->type) && std::ranges::any_of(terms_of(*term), is_rounded_sum);
  });
}

/// One type and rank for every result, so that all formulas share the kernels that compare them.
Complexes flat_result(const Term& formula, const Bindings& inputs) {
  const Value result = evaluate(formula, inputs);
  if (afx::detail::shape_of(result) != formula.shape)
    throw std::runtime_error("the result has the wrong shape");
  const Ref stored = input(formula.type, formula.shape);
  const Ref flat = convert(reshaped(stored, formula.shape.elements()), DType::complex128);
  return afx::detail::like<Complexes>(evaluate(*flat, {{stored.get(), result}}));
}

} // namespace

void check_against_unfused(const Term& formula) {
  const Bindings inputs = make_inputs(formula);
  const Complexes actual = flat_result(formula, inputs);
  const Complexes expected = [&] {
    const afx::ScopedOptions guard({.fusion = false});
    return flat_result(formula, inputs);
  }();
  // An element that cancels to nearly nothing keeps the error of a typical one.
  const double typical = mean(where(isfinite(expected), abs(expected), 0)).item();
  const double tolerance = tolerance_of(formula);
  const int64_t wrong =
      count_nonzero(!isclose(actual, expected, tolerance, tolerance * typical, true)).item();
  if (wrong > (may_tie(formula) ? expected.size() / 100 : 0))
    throw std::runtime_error(
        fmt::format("{} of {} elements differ from the unfused result", wrong, expected.size()));
}

} // namespace bench::random
