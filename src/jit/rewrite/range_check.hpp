#pragma once

#include "jit/rewrite/factor.hpp"

namespace afx::jit {

/// The terms by which a regrouped product checks, on the device, that its intermediates stayed in
/// range. An overflow reaches the result as an infinity or NaN. An underflow leaves no such trace,
/// so each intermediate is examined.
class RangeCheck {
public:
  RangeCheck(Program& program, DType type) : program_(program), type_(type) {}

  /// An intermediate, and the two factors that it was made from.
  struct Product {
    Factor result;
    Factor left;
    Factor right;
  };

  /// For a product that is multiplied further.
  void add(const Product& product);
  /// The last product, times a coefficient. Only one above 1 can bring an underflow to light.
  int scaled(const Product& product, const ir::Coefficient& scale);
  /// Adds the check.
  void finish(int result);

private:
  int has_not_underflowed(const Product& product);
  /// Of the elements of a term, with zero counted as `of_zero`.
  int least_exponent(int term, int of_zero);
  int is_normal(int exponent);
  int over_all(ir::Reducer reducer, int term);
  int test(Op op, std::vector<int> operands);
  void require(int condition);

  Program& program_;
  DType type_;
  int verdict_ = none;
};

} // namespace afx::jit
