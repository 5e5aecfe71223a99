#pragma once

// Exchange with PyTorch, CuPy, JAX, NumPy and others. Any copy of dlpack.h will do, if it is
// included first.

#include <afx/core/error.hpp>
#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#include <memory>

namespace afx {

namespace detail {

/// DLManagedTensor, or from DLPack 1.0 on DLManagedTensorVersioned.
template <class M>
concept ManagedTensor = std::same_as<decltype(M::dl_tensor), DLTensor>;

constexpr DLDataType dlpack_type(DType type) {
  constexpr int boolean = 6; // Older headers have no name for it.
  const int code = type == DType::boolean    ? boolean
                   : is_signed_integer(type) ? int{kDLInt}
                   : is_unsigned(type)       ? int{kDLUInt}
                   : type == DType::bfloat16 ? int{kDLBfloat}
                   : is_complex(type)        ? int{kDLComplex}
                                             : int{kDLFloat};
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

inline Device dlpack_device(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return Device::cpu();
  if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged)
    return Device::cuda(device.device_id);
  throw DeviceError("from_dlpack: the tensor is neither on the CPU nor on a CUDA device");
}

template <class T, class Managed> struct Exported {
  Pointer<T> pointer;
  Shape shape = pointer.shape();
  Shape strides = pointer.strides();
  Managed managed = {};
};

} // namespace detail

/// Shares an array's memory, without a copy, until the tensor's deleter destroys the pointer. The
/// consumer may write only if this is a write_pointer().
template <detail::ManagedTensor Managed = DLManagedTensor, class T>
[[nodiscard]] Managed* to_dlpack(Pointer<T> pointer) {
  using Exported = detail::Exported<T, Managed>;
  using Value = std::remove_const_t<T>;
  auto* const exported = new Exported{std::move(pointer)};
  const Device device = exported->pointer.device();
  Managed& managed = exported->managed;
  managed.dl_tensor = {const_cast<Value*>(exported->pointer.data()),
                       {device.is_cuda() ? kDLCUDA : kDLCPU, device.index()},
                       exported->shape.ndim(),
                       detail::dlpack_type(detail::dtype_of<Value>),
                       &exported->shape[0],
                       &exported->strides[0],
                       0};
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  if constexpr (requires { managed.version; }) {
    managed.version = {1, 0};
    managed.flags = std::is_const_v<T> ? 1 : 0; // read-only
  }
  return &managed;
}

/// A tensor that shares memory with no array, since many consumers ignore the read-only flag. It is
/// a copy, unless x is a temporary, or moved, and nothing else needs its memory. `stream` is the
/// consumer's, and must last until the tensor is deleted.
template <detail::ManagedTensor Managed = DLManagedTensor, ArrayLike X>
[[nodiscard]] Managed* to_dlpack(X&& x, CudaStream stream = nullptr) {
  return afx::to_dlpack<Managed>(Pointer<const detail::ElementOf<X>>(
      detail::lend_unshared(detail::value_of(std::forward<X>(x)), stream)));
}

/// Takes the tensor over, even if it throws, and calls its deleter once nothing needs the memory.
/// The values must be ready on `stream`.
template <Element T, detail::ManagedTensor Managed>
Array<T> from_dlpack(Managed* managed, CudaStream stream = nullptr) {
  if (managed == nullptr) throw ValueError("from_dlpack: the tensor is null");
  const std::shared_ptr<Managed> owner(managed, [](Managed* self) {
    if (self->deleter != nullptr) self->deleter(self);
  });
  if constexpr (requires { managed->version; })
    if (managed->version.major != 1) throw ValueError("from_dlpack: the tensor is not of DLPack 1");

  const DLTensor& tensor = managed->dl_tensor;
  constexpr DLDataType type = detail::dlpack_type(detail::dtype_of<T>);
  if (tensor.dtype.code != type.code || tensor.dtype.bits != type.bits || tensor.dtype.lanes != 1)
    detail::refuse_tensor(detail::dtype_of<T>, tensor.dtype.code, tensor.dtype.bits,
                          tensor.dtype.lanes);
  if (tensor.ndim < 0) throw ShapeError("from_dlpack: the tensor's rank is negative");
  const auto axes = [&](const std::int64_t* first) {
    return Shape(std::span(first, static_cast<std::size_t>(tensor.ndim)));
  };
  detail::Foreign memory{detail::dtype_of<T>,
                         static_cast<const char*>(tensor.data) + tensor.byte_offset,
                         axes(tensor.shape),
                         {.stream = stream},
                         detail::dlpack_device(tensor.device)};
  if (tensor.strides != nullptr) {
    // CuPy divides a negative number of bytes by the element's size as if it were unsigned.
    Shape& strides = memory.options.strides.emplace();
    for (const std::uint64_t stride : axes(tensor.strides))
      strides.push_back(static_cast<std::int64_t>(stride * sizeof(T)) / std::int64_t{sizeof(T)});
  }
  return detail::Access::make<T, detail::Kind::array>(detail::adopted(memory, owner));
}

} // namespace afx
