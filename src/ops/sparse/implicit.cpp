#include "ops/sparse/implicit.hpp"

#include "ops/rule.hpp"

namespace afx::ops {
namespace {

class FlatMap final : public detail::FlatFunction {
public:
  explicit FlatMap(LinearMap map) : map_(std::move(map)) {}
  Values operator()(Values xs) override { return {map_(xs[0])}; }

private:
  LinearMap map_;
};

LinearMap adjoint_of(LinearMap map, const Value& x) {
  FlatMap flat(std::move(map));
  return [back = detail::linearized(flat, {zeros(x->type, x->shape, x->device)}).back](
             const Value& y) { return (*back)({y})[0]; };
}

LinearMap held(LinearMap map) {
  return [map = std::move(map)](const Value& x) { return detail::held_constant(map(x)); };
}

/// `result`, which varies as `pair.map(x)` does.
Value varying_as(const Value& result, const AdjointPair& pair, const Value& x) {
  return with_reverse_rule(result, {x}, [back = pair.swapped()](const Values& all) -> Values {
    return {varying_as(back.map(detail::held_constant(all.back())), back, all.back())};
  });
}

} // namespace

LinearMap constant_map(const detail::Operator& a) { return held(std::cref(a)); }

AdjointPair recorded(const detail::Operator& a, const Value& x) {
  const LinearMap adjoint = adjoint_of(std::cref(a), x);
  return {held(adjoint_of(adjoint, x)), held(adjoint)};
}

Value newton_step(const AdjointPair& inverse, const Value& residual) {
  return varying_as(zeros(residual->type, residual->shape, residual->device), inverse, residual);
}

} // namespace afx::ops
