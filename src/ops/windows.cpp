#include "ops/windows.hpp"

namespace afx::ops {

Value slid(const char* operation, Value x, std::span<const Window> windows) {
  Shape shape = x->shape;
  Shape strides = collapsed(shape, ~AxisSet{0});
  IndexMap map;
  for (const Window& window : windows) {
    if (window.extent < 0 || window.extent > shape[window.axis] ||
        window.count_in(shape[window.axis]) == 0)
      fail<ShapeError>("{}: a window of {} does not fit along axis {} of shape {}", operation,
                       window.extent, window.axis, text(x->shape));
    if (window.extent > 1) map.add(window.axis, shape.ndim(), window.dilation);
    shape[window.axis] = window.count_in(shape[window.axis]);
    strides[window.axis] = window.stride;
    shape.push_back(window.extent);
  }
  require_valid(operation, shape);
  for (int axis = 0; axis < strides.ndim(); ++axis)
    if (shape[axis] > 1) map.add(axis, axis, strides[axis]);
  return graph::view(std::move(x), map, shape);
}

} // namespace afx::ops
