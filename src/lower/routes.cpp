#include "lower/routes.hpp"

#include "support/float_mode.hpp"

std::vector<afx::graph::Value> afx::graph::lowered(const composite::Operation& operation,
                                                   const Inputs& inputs) {
  const DefaultFloatMode mode; // For the coefficients that the host works out.
  return std::visit(
      [&](const auto& call) { return std::vector<Value>{lower::route(call, inputs)}; }, operation);
}
