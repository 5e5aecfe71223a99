#pragma once

// Derivatives of what an iteration finds. Those of the iteration itself need not converge with it:
// from a right answer it takes no step at all. So the answer is held constant, and then takes
// Newton steps of length zero, each of which makes one more order of its derivatives right.

#include "ops/compose.hpp"

#include <afx/sparse/iterative.hpp>

#include <functional>

namespace afx::ops {

using LinearMap = std::function<Value(const Value&)>;

class MapOperator final : public detail::Operator {
public:
  explicit MapOperator(LinearMap map) : map_(std::move(map)) {}
  Value operator()(Value x) const override { return map_(x); }

private:
  LinearMap map_;
};

/// It refers to the operator, and no derivative passes through it.
LinearMap constant_map(const detail::Operator& a);

struct AdjointPair {
  LinearMap map;
  LinearMap adjoint;

  AdjointPair swapped() const { return {adjoint, map}; }
};

/// Constant maps on vectors like x, which outlive the operator and whatever it refers to.
AdjointPair recorded(const detail::Operator& a, const Value& x);

/// Zeros, with the derivatives of `inverse.map(residual)`.
Value newton_step(const AdjointPair& inverse, const Value& residual);

} // namespace afx::ops
