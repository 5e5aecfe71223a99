#pragma once

// A formula as data, from which its code, its floor and its afx graph all follow. Element types are
// known only at run time here, so this folder uses the untyped layer beneath afx's templates.

#include <afx/afx.hpp>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace bench::random {

using afx::Shape;
using afx::detail::DType;
using afx::detail::Op;
using afx::detail::Reduction;
using afx::detail::Value;
using std::int64_t;

struct Term;
using Ref = std::shared_ptr<const Term>;

/// An input, a plain number, or an operation on other terms.
struct Term {
  enum class Form : std::uint8_t {
    input,
    number,
    elementwise,
    reduction,
    scan,
    view,
    slice,
    gather,
    join
  };

  Form form;
  DType type;
  Shape shape = {};
  std::string pattern = {}; ///< Its C++ code, with `$` for each operand in turn.
  std::vector<Ref> operands = {};
  int fastest_axis = shape.ndim() - 1; ///< The one along which its inputs lie in memory.

  /// Records any operation but an elementwise one.
  std::function<Value(std::vector<Value>)> record = {};
  afx::detail::Instruction instruction = {}; ///< Of an elementwise operation.
  afx::detail::Number number = {};
  int64_t limit = 0;      ///< An input of integers lies below this.
  Shape axes = {};        ///< Those that are reduced, sliced or gathered.
  int64_t step = 1;       ///< Of a slice.
  bool is_reused = false; ///< A reduction that is combined with its own operand.

  int64_t bytes() const { return shape.elements() * size_of(type); }
};

/// What becomes of the axes of a reduction. `reused` keeps them too.
enum class Axes : std::uint8_t { dropped, kept, reused };

/// The terms of a formula, each once, and each after its operands.
std::vector<const Term*> terms_of(const Term& formula);
/// How often each term is an operand.
std::map<const Term*, int> uses_in(const Term& formula);
const char* name_of(DType type);
/// `shape`, with another extent on one axis.
Shape with_extent(Shape shape, int axis, int64_t extent);

/// Uniform on [0, 1), or for integers on 0, 1, ..., limit - 1.
Ref input(DType type, const Shape& shape, int64_t limit = 100);
Ref number(int value);
Ref number(double value);
Ref apply(Op op, std::vector<Ref> operands);
Ref convert(const Ref& x, DType type);
Ref reduce(Reduction reduction, const Ref& x, const Shape& axes, Axes fate);
Ref running_sum(const Ref& x, int axis);
/// `count` elements of one axis, from `start` and `step` apart.
Ref sliced(const Ref& x, int axis, int64_t start, int64_t count, int64_t step = 1);
Ref permuted(const Ref& x, const Shape& axes);
Ref reshaped(const Ref& x, const Shape& shape);
Ref flipped(const Ref& x, int axis);
Ref rolled(const Ref& x, int shift, int axis);
/// `indices` has one axis.
Ref taken(const Ref& x, const Ref& indices, int axis);
Ref taken_along(const Ref& x, const Ref& indices, int axis);
Ref concatenated(const Ref& x, const Ref& y, int axis);
Ref stacked(const Ref& x, const Ref& y, int axis);

} // namespace bench::random
