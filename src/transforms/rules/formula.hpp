#pragma once

// Elementwise formulas that are built at run time. As with an expression template, a whole one
// becomes one node, which keeps a derivative's graph as small as that of the function.

#include "transforms/step.hpp"

#include <forward_list>

namespace afx::transforms {

class Formulas;

/// A handle to a formula. One without an owner is zero.
struct Formula {
  DType type() const;
  const Shape& shape() const;
  bool is_zero() const { return owner == nullptr; }

  Formulas* owner = nullptr;
  int id = 0;
};

/// Owns formulas, which may share their parts.
class Formulas {
public:
  explicit Formulas(Device device) : device_(device) {}

  /// x may be null, if value_of() will not meet it. The shape must stay where it is.
  Formula array(const Value& x, DType type, const Shape& shape, int position = prim::none);
  Formula number(const Number& number);
  Formula apply(Instruction instruction, std::span<const Formula> operands);
  /// Its sum over the axes along which `shape` was broadcast. That must stay where it is.
  Formula summed(Formula x, const Shape& shape);

  /// What x is the sum of; x itself if it is no sum.
  Formula unsummed(Formula x);

  /// Null unless the formula is a plain number.
  const Number* number_in(Formula x) const;
  Value value_of(Formula x, const Shape& shape);
  /// Adds the positions of the arrays that x reads, but for those that an earlier call has met.
  void list_arrays(Formula x, SmallVector<int>& positions);

private:
  friend Formula;

  struct Term {
    Instruction instruction; ///< Op::input is an array or, with an operand, a sum.
    const Shape* shape;
    std::array<int, 3> operands = {prim::none, prim::none, prim::none};
    int length = 1; ///< Of its code.
    int position = prim::none;
    bool is_listed = false;
    Number number = {};
    Value value = {}; ///< If it has one, its users read that.
  };
  struct Writer;

  Formula add(Term term);
  const Value& node_for(int id);
  void write(int id, Writer& out);

  Device device_;
  SmallVector<Term, 64> terms_;
  std::forward_list<Shape> shapes_;
};

/// A formula, or a plain number that takes the type of the formula beside it.
struct Part {
  Part(Formula own) : formula(own) {}
  Part(detail::Real auto own) : number(own) {}

  Formula formula;
  double number = 0;
};

/// In the common type of the formulas, of which there is at least one.
Formula formula(Op op, std::initializer_list<Part> operands);
Formula cast(Formula x, DType type);

#define AFX_BINARY(symbol, op)                                                                     \
  template <class A, class B>                                                                      \
    requires detail::OneOf<Formula, A, B>                                                          \
  Formula operator symbol(A a, B b) {                                                              \
    return formula(Op::op, {a, b});                                                                \
  }

// clang-format off
AFX_BINARY(+, add) AFX_BINARY(-, subtract) AFX_BINARY(*, multiply) AFX_BINARY(/, divide)
AFX_BINARY(==, equal) AFX_BINARY(>, greater) AFX_BINARY(|, logical_or) AFX_BINARY(&, logical_and)

#undef AFX_BINARY

inline Formula operator-(Formula x) { return formula(Op::negative, {x}); }
// clang-format on

// Declaring those would otherwise hide the operators on values.
using ops::operator+, ops::operator-, ops::operator*, ops::operator/;
using ops::operator==, ops::operator>, ops::operator|, ops::operator&;
using ops::cast;

} // namespace afx::transforms
