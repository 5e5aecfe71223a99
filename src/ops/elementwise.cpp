// The elementwise operations that are not rows of the table.

#include "ops/compose.hpp"
#include "runtime/lock.hpp"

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
  const DType type = mean_type(resolve(Op::add, std::array{Argument{x.type(), x.is_plain()},
                                                           Argument{y.type(), y.is_plain()}})
                                   .type);
  const Value a = widened(ops::cast(as_array(x, type, device), type));
  const Value b = widened(ops::cast(as_array(y, type, device), type));
  Value close =
      (a == b) | ((ops::abs(a - b) <= atol + rtol * ops::abs(b)) & apply(Op::isfinite, {b}));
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
