// What the interop headers require of an array, with their messages.

#include "support/layout.hpp"
#include "support/text.hpp"

#include <afx/interop/pointer.hpp>

#include <algorithm>

namespace afx::detail {

void require_on_host(const char* operation, Device device) {
  if (device.is_cuda())
    fail<DeviceError>("{}: the memory is on {}; take the pointer of x.to(Device::cpu())", operation,
                      text(device));
}

void require_row_major(const Lent& lent) {
  const Shape dense = Layout::row_major(lent.shape).strides;
  for (int axis = 0; axis < dense.ndim(); ++axis)
    if (dense[axis] != 0 && dense[axis] != lent.strides[axis] && lent.data != nullptr)
      fail<ValueError>("span: shape {} has strides {}; use read_pointer", text(lent.shape),
                       text(lent.strides));
}

void require_unique(const char* operation, const Shape& shape, const Shape& strides, int rank) {
  if (shape.ndim() != rank)
    fail<ShapeError>("{}: shape {} does not have rank {}", operation, text(shape), rank);
  if (Layout{shape, strides}.repeats())
    fail<ValueError>("{}: shape {} is broadcast; use read_pointer", operation, text(shape));
}

Shape as_rows_and_columns(const char* operation, const Shape& shape, std::int64_t rows,
                          std::int64_t columns) {
  const Shape result = shape.ndim() == 2 ? shape
                       : rows == 1       ? Shape(1, shape.elements())
                                         : Shape(shape.elements(), 1);
  if (shape.ndim() > 2 || (rows >= 0 && rows != result[0]) ||
      (columns >= 0 && columns != result[1])) {
    const auto size = [](int64_t fixed) { return fixed < 0 ? "any" : std::to_string(fixed); };
    fail<ShapeError>("{}: shape {} does not fit a matrix of {} by {}", operation, text(shape),
                     size(rows), size(columns));
  }
  return result;
}

void refuse_tensor(DType wanted, int code, int bits, int lanes) {
  constexpr std::array names{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  fail<ValueError>("from_dlpack: the tensor holds {}{}{}, and not {}",
                   code < count_of(names) ? names[code] : fmt::format("type {} of ", code), bits,
                   lanes == 1 ? "" : fmt::format("x{}", lanes), text(wanted));
}

} // namespace afx::detail
