// The Cholesky factorization, and systems whose matrices are triangles.

#include "lower/linalg/problems.hpp"
#include "lower/linalg/system.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/solve.hpp>

namespace afx::lower {

using ir::Routine;

namespace {

/// Divides column-major matrices by a row-major triangle where it lies, which is to a routine the
/// other triangle of its transpose.
class Divider {
public:
  Divider(Factorization& f, Value a, Value b, Triangle side)
      : f_(f), a_(cast(std::move(a), f.type())), is_lower_(side == Triangle::lower),
        system_(f, std::move(b)) {}

  /// The right-hand sides, which carry the failures of the triangle.
  Value columns() {
    Value copy = graph::copy(system_.columns());
    f_.require_finite({&copy, 1}, triangle(a_, is_lower_ ? Op::greater_equal : Op::less_equal));
    f_.require({&copy, 1}, first_zero_pivot(a_), singular);
    return copy;
  }

  Value by_triangle(Value columns) const {
    return divided(std::move(columns), ir::Transpose::plain);
  }
  Value by_adjoint(const Value& columns) const {
    return conjugated(divided(conjugated(columns), ir::Transpose::none));
  }
  Outcome finish(Value columns, const Argument& powers = 0) const {
    return system_.finish_columns(std::move(columns), powers);
  }

private:
  Value divided(Value columns, ir::Transpose op) const {
    return f_.run({.routine = is_lower_ ? Routine::trsm_upper : Routine::trsm_lower, .op = op},
                  {std::move(columns), system_.beside_columns(a_)})[0];
  }

  Factorization& f_;
  Value a_;
  bool is_lower_;
  System system_;
};

} // namespace

Outcome cholesky_factor(Factorization& f, Value a) {
  const auto r = f.run_checked({Routine::potrf}, {f.working_copy(std::move(a))}, not_definite);
  return f.finish({triangle(flipped(r[0]), Op::greater_equal)});
}

Outcome triangular_solution(Factorization& f, Value a, Value b) {
  a = graph::cast(std::move(a), f.type());
  const Value powers = powers_of_pivots(a);
  Divider divider(f, scalbn(a, flipped(powers)), std::move(b), f.call().triangle);
  return divider.finish(divider.by_triangle(divider.columns()), powers);
}

Outcome solution_from_cholesky(Factorization& f, Value lower, Value b) {
  Divider divider(f, std::move(lower), std::move(b), Triangle::lower);
  return divider.finish(divider.by_adjoint(divider.by_triangle(divider.columns())));
}

} // namespace afx::lower
