#pragma once

// The layers of convolutional networks, with PyTorch's layouts. Each Shape of their options has one
// number for all the axes that the window moves along, or one for each.

#include <afx/ops/reduce.hpp>

namespace afx {

struct Convolution {
  Shape stride = 1;
  Shape padding = 0; ///< Zeros on both sides.
  Shape dilation = 1;
  std::int64_t groups = 1;
};

struct Pooling {
  Shape stride = {}; ///< By default that of the window.
  Shape padding = 0;
};

namespace detail {

Value convolution_layer(int rank, const Value& x, const Value& weights, const Convolution& how);
/// By Reduction::max or Reduction::mean.
Value pooled(Reduction reduction, const Value& x, const Shape& window, const Pooling& how);

template <class T> constexpr void require_floating_layer() {
  static_assert(category(dtype_of<T>) == Category::real,
                "afx: this layer takes real floating numbers; write cast<float>(x)");
}

} // namespace detail

// x is ([batch,] channels, lengths...), and the weights are (outputs, channels / groups, taps...).
// The weights are not reversed.
#define AFX_CONVOLUTION(name, rank)                                                                \
  template <Element T, detail::Kind K, Element U, detail::Kind L>                                  \
  Array<T> name(const BasicArray<T, K>& x, const BasicArray<U, L>& weights,                        \
                const Convolution& how = {}) {                                                     \
    detail::require_floating_layer<T>();                                                           \
    detail::require_same_element<U, T>();                                                          \
    return detail::like<Array<T>>(                                                                 \
        detail::convolution_layer(rank, detail::value_of(x), detail::value_of(weights), how));     \
  }

AFX_CONVOLUTION(conv1d, 1)
AFX_CONVOLUTION(conv2d, 2)
AFX_CONVOLUTION(conv3d, 3)

#undef AFX_CONVOLUTION

/// The window has an extent for each of the last axes that it moves along. Padding never wins.
template <Element T, detail::Kind K>
auto max_pool(const BasicArray<T, K>& x, const Shape& window, const Pooling& how = {}) {
  detail::require_ordered<T>();
  return detail::like<T, K>(
      detail::pooled(detail::Reduction::max, detail::value_of(x), window, how));
}

/// Likewise, and padding counts as zeros.
template <Element T, detail::Kind K>
auto avg_pool(const BasicArray<T, K>& x, const Shape& window, const Pooling& how = {}) {
  return detail::wrap<detail::mean_type(detail::dtype_of<T>), K>(
      detail::pooled(detail::Reduction::mean, detail::value_of(x), window, how));
}

} // namespace afx
