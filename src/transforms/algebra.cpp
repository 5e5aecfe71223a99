#include "transforms/algebra.hpp"

namespace afx::transforms {

detail::Compressed with_entries(const whole::SparseProduct& product, Value entries) {
  detail::Compressed matrix = *product.pattern;
  matrix.values = std::move(entries);
  return matrix;
}

} // namespace afx::transforms
