// The elementwise operations that are not rows of the table.

#include "ops/compose.hpp"
#include "runtime/lock.hpp"
#include "support/number.hpp"

#include <afx/ops/close.hpp>
#include <afx/ops/function.hpp>

namespace afx {

using namespace ops;

namespace {

Device common_device(std::string_view operation, std::span<const detail::Source> arguments) {
  graph::Footprint footprint;
  for (const detail::Source& argument : arguments)
    if (!argument.is_plain())
      footprint.add(operation, argument.value->shape, argument.value->device);
  return footprint.device();
}

} // namespace

Value detail::closeness(const Source& x, const Source& y, double rtol, double atol,
                        bool equal_nan) {
  const Device device = common_device("isclose", std::array{x, y});
  DType type = mean_type(resolve(Op::equal, std::array{Argument{x.type(), x.is_plain()},
                                                       Argument{y.type(), y.is_plain()}})
                             .type);
  const auto is_lost = [&](const Source& operand, DType in) {
    return operand.is_plain() && fit_of(operand.number, in) == Fit::lost;
  };
  if (is_lost(x, type) || is_lost(y, type)) type = promote(type, DType::float64);
  const auto operand = [&](const Source& given) {
    const Value rounded = ops::cast(as_array(given, type, device), type);
    const bool is_wide = is_lost(rtol, DType::float32) || is_lost(atol, DType::float32);
    return ops::cast(rounded, promote(type, is_wide ? DType::float64 : DType::float32));
  };
  const Value a = operand(x);
  const Value b = operand(y);
  // Near the end of the range, both sides are scaled down so that the gap does not overflow.
  const Value scale = ops::cast(
      ops::where(ops::isfinite(ops::abs(a - b) + ops::abs(b)), 1.0F, 0.25F), real_type(a->type));
  const Value is_near =
      ops::abs(a * scale - b * scale) <= atol * scale + rtol * ops::abs(b * scale);
  Value close = (a == b) | (is_near & ops::isfinite(a) & ops::isfinite(b));
  if (equal_nan) close = close | (ops::isnan(a) & ops::isnan(b));
  return graph::sealed(std::move(close));
}

Value detail::called(const Signature& signature, std::span<const Source> arguments) {
  const Device device = common_device(signature.name, arguments);
  std::vector<Value> operands;
  operands.reserve(arguments.size());
  for (int i = 0; i < count_of(arguments); ++i)
    operands.push_back(
        ops::cast(as_array(arguments[i], signature.operands[i], device), signature.operands[i]));
  const runtime::Lock lock;
  const ir::Function* function = ir::intern({signature.name,
                                             signature.source,
                                             {signature.operands.begin(), signature.operands.end()},
                                             signature.result,
                                             signature.on_host});
  return graph::sealed(graph::call(*function, operands));
}

} // namespace afx
