#pragma once

#include "ops/algebra.hpp"

namespace afx::ops {

/// The doubles `start + index * step`. They are computed at a scale, a power of two, at which the
/// distance between the ends does not overflow and the step is not subnormal.
class Steps {
public:
  /// Every `step` from `start` towards `stop`.
  static Steps of_width(double start, double stop, double step);
  /// `count` equal steps from `start` to `stop`.
  static Steps between(double start, double stop, int64_t count);

  double width() const { return step_ / scale_; }
  Value at(const Value& index) const;
  /// The inverse of at(), with its fraction.
  Value index_of(const Value& x) const;

private:
  Steps(double start, double step, double scale) : start_(start), step_(step), scale_(scale) {}

  double start_; ///< Scaled, as the step is.
  double step_;
  double scale_;
};

} // namespace afx::ops
