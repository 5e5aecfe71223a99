#include "ops/sparse/krylov.hpp"

#include "graph/evaluate.hpp"
#include "graph/write.hpp"
#include "ops/gather.hpp"
#include "support/number.hpp"

namespace afx::ops {

Value applied(const char* operation, const detail::Operator& a, const Value& x) {
  Value y = a(x);
  if (y->shape != x->shape)
    fail<ShapeError>("{}: an operator gives shape {} for shape {}", operation, text(y->shape),
                     text(x->shape));
  return y;
}

Value length_of(const Value& x) { return detail::reduced(detail::Reduction::norm, x, {}); }

Value inner(const Value& x, const Value& y) {
  return fold_all(ir::Reducer::sum, conjugated(x) * y);
}

KrylovBasis::KrylovBasis(const Value& first_rows, int64_t steps) : size_(first_rows->shape[0]) {
  const int64_t total = size_ + steps;
  rows_ = with_margins(first_rows, 0, 0, steps);
  parts_ = zeros(rows_->type, {total, total - 1}, rows_->device);
  graph::evaluate(rows_);
}

// Gram and Schmidt's step, twice, since once leaves errors as large as what it cancels.
void KrylovBasis::extend(const Value& image, const Value& spare) {
  Value known = rows(0, size_);
  const auto parts_of = [&](const Value& x) {
    return conjugated(detail::product(known, conjugated(x)));
  };
  const Value first = parts_of(image);
  Value rest = image - detail::product(first, known);
  const Value is_spanned = length_of(rest) <= 4 * epsilon_of(image->type) * length_of(image);
  rest = where(is_spanned, spare.get() != nullptr ? Argument(spare) : Argument(false), rest);
  const Value second = parts_of(rest);
  rest = rest - detail::product(second, known);
  const Value length = length_of(rest);
  Value next = rest / where(length == 0, 1, length);
  const Value column =
      detail::concatenated({first + where(is_spanned, false, second),
                            with_axis(cast(where(is_spanned, false, length), image->type), 0)},
                           0);
  graph::evaluate(std::array{next, column});
  known = rest = {};

  const auto line = [](int along, int64_t position, const Value& values) {
    IndexMap map;
    map.add(1 - along, IndexMap::constant, position);
    if (values->size() > 1) map.add(along, 0, 1);
    return map;
  };
  parts_ = graph::overwritten(std::move(parts_), line(0, size_ - 1, column), column->shape, column);
  rows_ = graph::overwritten(std::move(rows_), line(1, size_, next), image->shape, next);
  ++size_;
  graph::evaluate(std::array{rows_, parts_});
}

} // namespace afx::ops
