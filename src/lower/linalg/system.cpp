#include "lower/linalg/system.hpp"

#include <cfloat>

namespace afx::lower {

System::System(Factorization& f, Value b, const Value& row_powers)
    : f_(f), is_vector_(b->shape.ndim() == 1) {
  batch_ = *broadcast(f.batch(), batch_of(b->shape));
  if (is_vector_) b = with_axis(std::move(b), 1);
  if (row_powers.get() != nullptr) b = scalbn(cast(std::move(b), f.type()), row_powers);
  // There is room for elimination to grow a large one, and for a small one to keep its digits.
  const auto [columns, powers] =
      f.scaled_copy(std::move(b), 1, {{-64, 100}, {-800, 960}}, "right-hand side");
  right_ = flipped(columns);
  right_powers_ = flipped(powers);
}

Value System::columns() const {
  Value all = with_batch(flipped(right_), batch_);
  if (!has_one_matrix()) return all;
  return graph::reshape(all, {batch_.elements() * rows_of(all->shape), f_.rows()});
}

Value System::beside_columns(Value factor, int axes) const {
  return has_one_matrix() ? std::move(factor) : with_batch(std::move(factor), batch_, axes);
}

Value System::unscaled_solution(const Value& solution, const Argument& powers) const {
  return scalbn(solution, apply(Op::subtract, {powers, right_powers_}));
}

Outcome System::finish(Value solution) const {
  if (is_vector_) solution = graph::reshape(solution, joined(batch_, rows_of(solution->shape)));
  return f_.finish({std::move(solution)}, batch_.ndim());
}

Outcome System::finish_columns(Value columns, const Argument& powers) const {
  const Shape shape = joined(batch_, {columns_of(right_->shape), f_.rows()});
  return finish(unscaled_solution(flipped(graph::reshape(std::move(columns), shape)), powers));
}

Value powers_of_pivots(const Value& triangle) {
  constexpr ExponentRange normal{{FLT_MIN_EXP, FLT_MAX_EXP - 3}, {DBL_MIN_EXP, DBL_MAX_EXP - 3}};
  return power_into(normal, with_trailing_axes(larger_part(diagonal_of(triangle)), 1));
}

Value first_zero_pivot(const Value& triangle) {
  const Value is_zero = diagonal_of(triangle) == 0;
  return cast(
      where(fold_last(ir::Reducer::max, is_zero), fold_last(ir::Reducer::argmax, is_zero) + 1, 0),
      DType::int32);
}

} // namespace afx::lower
