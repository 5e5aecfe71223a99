#include "ops/steps.hpp"

#include <cmath>

namespace afx::ops {
namespace {

double scale_for_distance(double distance) {
  if (std::isinf(distance)) return 0.5;
  return distance != 0 && std::abs(distance) < 0x1p-900 ? 0x1p256 : 1;
}

} // namespace

Steps Steps::of_width(double start, double stop, double step) {
  const double scale = scale_for_distance(stop - start);
  // A step that is given needs no more digits.
  return scale < 1 ? Steps(start * scale, step * scale, scale) : Steps(start, step, 1);
}

Steps Steps::between(double start, double stop, int64_t count) {
  const double scale = scale_for_distance(stop - start);
  return {start * scale, (stop * scale - start * scale) / static_cast<double>(count), scale};
}

Value Steps::at(const Value& index) const {
  const Value scaled = index * step_ + start_;
  return scale_ == 1 ? scaled : scaled * (1 / scale_);
}

Value Steps::index_of(const Value& x) const {
  return ((scale_ == 1 ? x : x * scale_) - start_) * (1 / step_);
}

} // namespace afx::ops
