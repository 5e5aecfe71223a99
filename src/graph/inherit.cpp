#include "graph/inherit.hpp"

#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "runtime/lock.hpp"

namespace afx::graph {

Value inheriting(Value result, std::initializer_list<Value> operands) {
  const runtime::Lock lock;
  Checks checks;
  for (const Value& operand : operands) checks = merged(checks, own_part(operand)->checks);
  if (checks == nullptr) return result;
  result = copy(std::move(result)); // Others may share the node.
  result->checks = own_part(result)->checks = merged(own_part(result)->checks, checks);
  return result;
}

} // namespace afx::graph
