#pragma once

#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

#include <Eigen/Core>

namespace afx {

namespace detail {

/// An Eigen::Array has an elementwise `*`, as an afx::Array has.
template <class D>
inline constexpr Kind eigen_kind = std::is_base_of_v<Eigen::ArrayBase<D>, D> ? Kind::array
                                   : !D::IsVectorAtCompileTime               ? Kind::matrix
                                   : D::ColsAtCompileTime == 1               ? Kind::vector
                                                                             : Kind::row;

template <class D> Shape eigen_shape(const D& x) {
  return D::IsVectorAtCompileTime ? Shape(x.size()) : Shape(x.rows(), x.cols());
}

template <class X>
using EigenFor = Eigen::Matrix<ElementOf<X>, kind_of<X> == Kind::row ? 1 : Eigen::Dynamic,
                               kind_of<X> == Kind::vector ? 1 : Eigen::Dynamic>;

} // namespace detail

/// Copies a matrix, an array or an expression to the default device.
template <class D>
  requires Element<typename D::Scalar>
BasicArray<typename D::Scalar, detail::eigen_kind<D>> from_eigen(const Eigen::DenseBase<D>& x) {
  const typename D::PlainObject& plain = x.derived();
  return afx::from_host(std::span(plain.data(), static_cast<std::size_t>(plain.size())),
                        detail::eigen_shape(x), D::PlainObject::IsRowMajor ? row_major : col_major);
}

/// Copies into an Eigen matrix or array of either storage order: by default, a dynamic one.
template <class Target = void, ArrayLike X> auto to_eigen(const X& x) {
  using Plain = std::conditional_t<std::is_void_v<Target>, detail::EigenFor<X>, Target>;
  static_assert(std::same_as<typename Plain::Scalar, detail::ElementOf<X>>,
                "afx: the element types differ; write cast<T>(x)");
  const Shape shape = detail::as_rows_and_columns("to_eigen", x.shape(), Plain::RowsAtCompileTime,
                                                  Plain::ColsAtCompileTime);
  Plain result;
  result.resize(shape[0], shape[1]);
  const std::span memory(result.data(), static_cast<std::size_t>(result.size()));
  if (Plain::IsRowMajor || x.ndim() < 2) x.copy_to(memory);
  else x.t().copy_to(memory);
  return result;
}

/// A matrix, a block or a map, without a copy. See Borrowed.
template <class E, class D = std::remove_cvref_t<E>>
  requires Element<typename D::Scalar> && ((D::Flags & Eigen::DirectAccessBit) != 0) &&
           (std::is_lvalue_reference_v<E> || !std::is_base_of_v<Eigen::PlainObjectBase<D>, D>)
Borrowed<typename D::Scalar, detail::eigen_kind<D>> borrow_eigen(E&& x) {
  const Shape strides =
      D::IsVectorAtCompileTime ? Shape(x.innerStride()) : Shape(x.rowStride(), x.colStride());
  return Borrowed<typename D::Scalar, detail::eigen_kind<D>>({detail::dtype_of<typename D::Scalar>,
                                                              x.data(),
                                                              detail::eigen_shape(x),
                                                              {strides},
                                                              Device::cpu()});
}

/// The CPU memory behind a pointer, as a matrix. A vector is one column.
template <class T> auto eigen_map(const Pointer<T>& pointer) {
  using Plain =
      Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  detail::require_on_host("eigen_map", pointer.device());
  const Shape shape =
      detail::as_rows_and_columns("eigen_map", pointer.shape(), Eigen::Dynamic, Eigen::Dynamic);
  const auto stride = [&](int axis) {
    return axis < pointer.shape().ndim() ? pointer.strides()[axis] : 1;
  };
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>, Eigen::Unaligned,
                    Stride>(pointer.data(), shape[0], shape[1], Stride(stride(0), stride(1)));
}

template <class T> auto eigen_map(const Pointer<T>&& pointer) = delete;

} // namespace afx
