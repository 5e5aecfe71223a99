#include "ops/linalg/system.hpp"

namespace afx::ops {

System::System(Factorization& f, Value b) : f_(f), is_vector_(b->shape.ndim() == 1) {
  graph::require_same_device(f.name(), f.device(), b->device);
  const Shape given = b->shape;
  if (is_vector_) b = with_axis(std::move(b), 1);
  const auto batch = broadcast(f.batch(), batch_of(given));
  if (given.ndim() == 0 || rows_of(b->shape) != f.rows() || !batch)
    fail<ShapeError>("{}: shapes {} and {} do not make a system", f.name(), text(f.shape()),
                     text(given));
  batch_ = *batch;
  right_ = flipped(f.working_copy(std::move(b), "right-hand side"));
}

Value System::columns() const {
  Value all = with_batch(flipped(right_), batch_);
  if (!has_one_matrix()) return all;
  return graph::reshape(all, {batch_.elements() * rows_of(all->shape), f_.rows()});
}

Value System::beside_columns(Value factor, int axes) const {
  return has_one_matrix() ? std::move(factor) : with_batch(std::move(factor), batch_, axes);
}

detail::Outcome System::finish(Value solution) const {
  if (is_vector_) solution = graph::reshape(solution, joined(batch_, rows_of(solution->shape)));
  return f_.finish({std::move(solution)}, batch_.ndim());
}

detail::Outcome System::finish_columns(Value columns) const {
  const Shape shape = joined(batch_, {columns_of(right_->shape), f_.rows()});
  return finish(flipped(graph::reshape(std::move(columns), shape)));
}

Value first_zero_pivot(const Value& triangle) {
  const Value is_zero = diagonal_of(triangle) == 0;
  return cast(
      where(fold_last(ir::Reducer::max, is_zero), fold_last(ir::Reducer::argmax, is_zero) + 1, 0),
      DType::int32);
}

} // namespace afx::ops
