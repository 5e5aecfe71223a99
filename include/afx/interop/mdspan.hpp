#pragma once

// For a standard library that has std::mdspan. With any other, this declares nothing of its own.

#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

#include <version>

#ifdef __cpp_lib_mdspan
#include <algorithm>
#include <mdspan>

namespace afx {

template <class T, class Extents, class Layout>
  requires Element<std::remove_const_t<T>> && (std::mdspan<T, Extents, Layout>::is_always_strided())
Borrowed<std::remove_const_t<T>> borrow(std::mdspan<T, Extents, Layout> view,
                                        CudaStream stream = nullptr) {
  Shape shape;
  Shape strides;
  if constexpr (Extents::rank() > 0)
    for (std::size_t axis = 0; axis < Extents::rank(); ++axis) {
      shape.push_back(static_cast<std::int64_t>(view.extent(axis)));
      strides.push_back(static_cast<std::int64_t>(view.stride(axis)));
    }
  return afx::borrow(view.data_handle(), shape, {strides, stream});
}

/// The memory behind a pointer, on whichever device it is. No two indices may name one element.
template <std::size_t Rank, class T> auto as_mdspan(const Pointer<T>& pointer) {
  using Extents = std::dextents<std::int64_t, Rank>;
  detail::require_unique("as_mdspan", pointer.shape(), pointer.strides(), Rank);
  std::array<std::int64_t, Rank> extents{};
  std::array<std::int64_t, Rank> strides{};
  std::copy_n(pointer.shape().begin(), Rank, extents.begin());
  std::copy_n(pointer.strides().begin(), Rank, strides.begin());
  return std::mdspan(pointer.data(), std::layout_stride::mapping(Extents(extents), strides));
}

template <std::size_t Rank, class T> auto as_mdspan(const Pointer<T>&& pointer) = delete;

} // namespace afx
#endif
