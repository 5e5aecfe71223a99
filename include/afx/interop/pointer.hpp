#pragma once

// An array's own memory, lent to the program. On a GPU, `stream` waits for afx's work at the start,
// and afx waits for what the stream has been given at the end. The host waits for neither.

#include <afx/core/stream.hpp>
#include <afx/expr/array.hpp>

#include <span>
#include <utility>

namespace afx {

namespace detail {

struct Loan;

struct Lent {
  Loan* loan;
  void* data;
  Shape shape;
  Shape strides;
  Device device;
};

Lent lend(Value x, bool allows_strides, CudaStream stream);
/// As lend() with strides, but of memory that no array can see: a copy, unless x is the last
/// reference to it.
Lent lend_unshared(Value x, CudaStream stream);
Lent lend_for_writing(Handle& variable, CudaStream stream);
void give_back(Loan* loan) noexcept;

// For the other interop headers too.
void require_on_host(const char* operation, Device device);
void require_row_major(const Lent& lent);
void require_unique(const char* operation, const Shape& shape, const Shape& strides, int rank);
/// Those of an array of rank 2 or less, for a type of these sizes, which are negative if free.
Shape as_rows_and_columns(const char* operation, const Shape& shape, std::int64_t rows,
                          std::int64_t columns);
[[noreturn]] void refuse_tensor(DType wanted, int code, int bits, int lanes);

} // namespace detail

/// While it lives, the memory is neither freed, evicted nor written by afx.
template <class T>
  requires Element<std::remove_const_t<T>>
class Pointer {
public:
  explicit Pointer(const detail::Lent& lent) : lent_(lent) {}
  Pointer(Pointer&& other) noexcept : lent_(other.lent_) { other.lent_.loan = nullptr; }
  Pointer& operator=(Pointer other) noexcept {
    std::swap(lent_, other.lent_);
    return *this;
  }
  ~Pointer() { detail::give_back(lent_.loan); }

  /// Null if there are no elements.
  T* data() const { return static_cast<T*>(lent_.data); }
  const Shape& shape() const { return lent_.shape; }
  /// In elements.
  const Shape& strides() const { return lent_.strides; }
  std::int64_t size() const { return shape().elements(); }
  Device device() const { return lent_.device; }

  /// For row-major memory on the CPU.
  std::span<T> span() const& {
    detail::require_on_host("span", device());
    detail::require_row_major(lent_);
    return {data(), static_cast<std::size_t>(size())};
  }
  std::span<T> span() && = delete;

private:
  detail::Lent lent_;
};

/// The elements in row-major order. A view that is not already so is copied.
template <ArrayLike X>
[[nodiscard]] Pointer<const detail::ElementOf<X>> read_pointer(X&& x, CudaStream stream = nullptr) {
  return Pointer<const detail::ElementOf<X>>(
      detail::lend(detail::value_of(std::forward<X>(x)), false, stream));
}

/// The elements as they lie. Only a view with a negative stride is copied.
template <ArrayLike X>
[[nodiscard]] Pointer<const detail::ElementOf<X>> strided_pointer(X&& x,
                                                                  CudaStream stream = nullptr) {
  return Pointer<const detail::ElementOf<X>>(
      detail::lend(detail::value_of(std::forward<X>(x)), true, stream));
}

/// The elements in row-major order, to be changed. Copies of x, and expressions written earlier,
/// keep the old values. Computing with x before the pointer is destroyed is a ValueError.
template <ArrayLike X>
  requires(!std::is_const_v<X> && !std::is_base_of_v<detail::ReadOnly, X>)
[[nodiscard]] Pointer<detail::ElementOf<X>> write_pointer(X& x, CudaStream stream = nullptr) {
  return Pointer<detail::ElementOf<X>>(detail::lend_for_writing(detail::Access::handle(x), stream));
}

} // namespace afx
