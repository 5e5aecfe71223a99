#include "runtime/run/coefficient.hpp"

#include "support/number.hpp"

#include <algorithm>
#include <cmath>

namespace afx::runtime {
namespace {

using Complex = std::complex<double>;

/// NaN if the product leaves the range of normal doubles on its way.
Complex product_of(const ir::Coefficient& coefficient, std::span<const Number> numbers) {
  Complex value = coefficient.negated ? -1 : 1;
  for (const auto& [number, divides, conjugated] : coefficient.factors) {
    auto factor = number_as<Complex>(numbers[number]);
    if (conjugated) factor = std::conj(factor);
    value = divides ? value / factor : value * factor;
    if (!std::isnormal(std::max(std::abs(value.real()), std::abs(value.imag())))) return NAN;
  }
  return value;
}

/// BLAS treats a zero specially, and an infinite or subnormal scalar is not what was written.
bool is_normal(const ir::Coefficient& coefficient, DType type, std::span<const Number> numbers) {
  if (coefficient.factors.empty()) return true;
  const double size = std::abs(product_of(coefficient, numbers));
  return real_type(type) == DType::float32 ? std::isnormal(static_cast<float>(size))
                                           : std::isnormal(size);
}

/// Whether the part of alpha that is written before a product can be applied after it. The bare
/// product must not be greater than both the written one and the result, or it might overflow; nor
/// far smaller than both, or it might underflow.
bool can_move(const ir::Coefficient& moved, const ir::Coefficient& alpha,
              std::span<const Number> numbers) {
  if (moved.factors.empty()) return true;
  const double written = std::abs(product_of(moved, numbers));
  const double result = std::abs(product_of(alpha, numbers));
  return (written >= 1 || result >= 1) && (written <= 4 || result <= 4);
}

} // namespace

Number value_of(const ir::Coefficient& coefficient, DType type, std::span<const Number> numbers) {
  return cast_number(product_of(coefficient, numbers), type);
}

GemmArguments scalars_of(const GemmStep& step, std::span<const Number> numbers) {
  const DType type = step.call.type;
  return {value_of(step.scalars.alpha, type, numbers),
          step.accumulates ? value_of(step.scalars.beta, type, numbers) : cast_number(0, type)};
}

bool has_safe_coefficients(const Plan& plan, std::span<const Number> numbers) {
  return std::all_of(plan.steps.begin(), plan.steps.end(), [&](const Step& step) {
    // cuSPARSE does not say whether it scales an operand or the result.
    if (const auto* transform = std::get_if<LibraryStep>(&step.work))
      return can_move(transform->alpha, transform->alpha, numbers);
    const auto* gemm = std::get_if<GemmStep>(&step.work);
    return gemm == nullptr || (is_normal(gemm->scalars.alpha, gemm->call.type, numbers) &&
                               is_normal(gemm->scalars.beta, gemm->call.type, numbers) &&
                               can_move(gemm->scalars.moved, gemm->scalars.alpha, numbers));
  });
}

} // namespace afx::runtime
