#include "jit/rewrite/range_check.hpp"

#include <cfloat>

namespace afx::jit {
namespace {

/// Beyond the exponents of any type, and of any product of two elements.
constexpr int far_exponent = 1 << 12;

} // namespace

void RangeCheck::add(const Product& product) { require(has_not_underflowed(product)); }

int RangeCheck::scaled(const Product& product, const ir::Coefficient& scale) {
  const int result = term_of(program_, product.result);
  if (scale.factors.empty()) return times(program_, result, scale);

  int scalar = program_.constant(scale.negated ? -1 : 1, type_);
  for (const ir::Coefficient::Factor& factor : scale.factors) {
    scalar = times(program_, scalar, {{factor}});
    require(is_normal(least_exponent(scalar, -far_exponent)));
  }
  const DType real = real_type(type_);
  const int shrinks =
      test(Op::less_equal, {program_.apply(Op::abs, real, {scalar}), program_.constant(1, real)});
  require(test(Op::logical_or, {shrinks, has_not_underflowed(product)}));
  return program_.apply(Op::multiply, type_, {result, scalar});
}

void RangeCheck::finish(int result) {
  require(over_all(ir::Reducer::min, test(Op::isfinite, {result})));
  program_.add({prim::RangeCheck(), DType::boolean, {}, {verdict_}});
}

/// What a normal element may have lost to underflow is within its rounding error. Any other is
/// still right if no term of its sum was too small.
int RangeCheck::has_not_underflowed(const Product& product) {
  const auto least_in = [&](const Factor& x, int of_zero) {
    return least_exponent(term_of(program_, x), of_zero);
  };
  const auto has = [&](Factor::Kind kind) {
    return product.left.kind == kind || product.right.kind == kind;
  };
  if (has(Factor::Kind::ones)) return program_.constant(1, DType::boolean); // A sum loses nothing.
  const int looks_sound = is_normal(least_in(product.result, -far_exponent));
  if (program_.caution().order == runtime::Caution::Order::checked_quickly ||
      has(Factor::Kind::inverse))
    return looks_sound;
  const int least_term =
      program_.apply(Op::add, real_type(type_),
                     {least_in(product.left, far_exponent), least_in(product.right, far_exponent)});
  return test(Op::logical_or, {looks_sound, is_normal(least_term)});
}

int RangeCheck::least_exponent(int term, int of_zero) {
  const DType real = real_type(type_);
  return over_all(ir::Reducer::min, program_.apply(Op::where, real,
                                                   {test(Op::cast, {term}),
                                                    program_.apply(Op::exponent, real, {term}),
                                                    program_.constant(of_zero, real)}));
}

int RangeCheck::is_normal(int exponent) {
  const DType real = real_type(type_);
  const int least = (real == DType::float32 ? FLT_MIN_EXP : DBL_MIN_EXP) - 1;
  return test(Op::greater_equal, {exponent, program_.constant(least, real)});
}

int RangeCheck::over_all(ir::Reducer reducer, int term) {
  const SymShape shape = program_[term].shape;
  AxisSet axes = 0;
  for (int axis = 0; axis < shape.ndim(); ++axis)
    if (shape[axis] > 1) axes |= 1U << axis;
  if (axes == 0) return program_.view(term, {}, {});
  return program_.reduce(reducer, term, axes, {});
}

int RangeCheck::test(Op op, std::vector<int> operands) {
  return program_.apply(op, DType::boolean, std::move(operands));
}

void RangeCheck::require(int condition) {
  verdict_ = verdict_ == none ? condition : test(Op::logical_and, {verdict_, condition});
}

} // namespace afx::jit
