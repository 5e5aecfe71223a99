#include "runtime/run/coefficient.hpp"

#include "support/number.hpp"

#include <algorithm>
#include <cmath>

namespace afx::runtime {
namespace {

using Complex = std::complex<double>;

bool is_safe(const Coefficient& coefficient, DType type, std::span<const Number> numbers) {
  if (coefficient.factors.empty()) return true;
  const double size = std::abs(number_as<Complex>(value_of(coefficient, type, numbers)));
  return real_type(type) == DType::float32 ? std::isnormal(static_cast<float>(size))
                                           : std::isnormal(size);
}

} // namespace

Number value_of(const Coefficient& coefficient, DType type, std::span<const Number> numbers) {
  Complex value = coefficient.negated ? -1 : 1;
  for (const auto& [number, divides, conjugated] : coefficient.factors) {
    auto factor = number_as<Complex>(numbers[number]);
    if (conjugated) factor = std::conj(factor);
    value = divides ? value / factor : value * factor;
  }
  return cast_number(value, type);
}

GemmArguments scalars_of(const GemmStep& step, std::span<const Number> numbers) {
  const DType type = step.call.type;
  return {value_of(step.alpha, type, numbers),
          step.accumulates ? value_of(step.beta, type, numbers) : cast_number(0, type)};
}

bool has_safe_coefficients(const Plan& plan, std::span<const Number> numbers) {
  return std::all_of(plan.steps.begin(), plan.steps.end(), [&](const Step& step) {
    if (const auto* transform = std::get_if<TransformStep>(&step.work)) {
      const auto* product = std::get_if<ir::SparseProduct>(&transform->call);
      return product == nullptr || is_safe(transform->alpha, product->type, numbers);
    }
    const auto* gemm = std::get_if<GemmStep>(&step.work);
    return gemm == nullptr || (is_safe(gemm->alpha, gemm->call.type, numbers) &&
                               is_safe(gemm->beta, gemm->call.type, numbers));
  });
}

} // namespace afx::runtime
