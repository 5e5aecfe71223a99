#pragma once

#include <afx/core/dtype.hpp>
#include <afx/expr/handle.hpp>

#include <initializer_list>
#include <vector>

namespace afx::detail {

/// A number, or a braced list of literals: one axis.
template <Element T> class Literal {
public:
  template <Element U> Literal(U value) : values_{Number(value)} { require_storable<U, T>(); }
  Literal(std::initializer_list<Literal> items);

  Value value() const;

private:
  Shape shape_;
  std::vector<Number> values_;
};

/// The shape of `count` items of shape `first`. Throws ShapeError if `item` differs from it.
Shape stacked_shape(std::size_t count, const Shape& first, const Shape& item);
Value from_numbers(DType type, const Shape& shape, std::span<const Number> values);

template <Element T> Literal<T>::Literal(std::initializer_list<Literal> items) : shape_(0) {
  for (const Literal& item : items) {
    shape_ = detail::stacked_shape(items.size(), items.begin()->shape_, item.shape_);
    values_.insert(values_.end(), item.values_.begin(), item.values_.end());
  }
}

template <Element T> Value Literal<T>::value() const {
  return detail::from_numbers(dtype_of<T>, shape_, values_);
}

} // namespace afx::detail
