#pragma once

#include "ops/compose.hpp"

namespace afx::ops {

/// Along one axis.
struct Window {
  int axis;
  int64_t extent;
  int64_t stride = 1;   ///< From one window to the next.
  int64_t dilation = 1; ///< From one of its elements to the next.

  /// How many fit in a line; 0 or less if none does.
  int64_t count_in(int64_t length) const {
    const int64_t room = length - (extent - 1) * dilation - 1;
    return room < 0 ? 0 : room / stride + 1;
  }
};

/// A view in which each of these axes counts windows. Their own axes come last.
Value slid(const char* operation, Value x, std::span<const Window> windows);

} // namespace afx::ops
