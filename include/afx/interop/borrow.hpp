#pragma once

// Arrays over memory that is not afx's. afx never writes to it, and the program must not change it
// while afx has it. The pointer tells which device the array is on.

#include <afx/core/stream.hpp>
#include <afx/expr/array.hpp>
#include <afx/ops/make.hpp>

#include <memory>
#include <optional>

namespace afx {

struct BorrowOptions {
  /// In elements, of any sign. Empty: row-major.
  std::optional<Shape> strides = {};
  /// For GPU memory. afx waits for what this stream has been given so far and, when a borrow ends,
  /// the stream waits for afx.
  CudaStream stream = nullptr;
};

namespace detail {

struct Foreign {
  DType type;
  const void* data;
  Shape shape;
  BorrowOptions options;
  Device device;
};

struct Debt;

Device device_at(const void* memory);
/// Puts the array in `variable`.
Debt* begin_borrow(Handle& variable, const Foreign& memory);
void end_borrow(Debt* debt) noexcept;
Value adopted(const Foreign& memory, std::shared_ptr<const void> owner);

} // namespace detail

/// A read-only array over the program's memory, which is free again once this is destroyed. If
/// anything still depends on the values then, such as a copy or an expression that has not been
/// evaluated, it gets a copy of them.
template <Element T, detail::Kind K = detail::Kind::array>
class Borrowed : public BasicArray<T, K>, detail::ReadOnly {
  using Base = BasicArray<T, K>;

public:
  explicit Borrowed(const detail::Foreign& memory)
      : debt_(detail::begin_borrow(detail::Access::handle(*this), memory)) {}
  Borrowed(Borrowed&& other) noexcept : Base(), debt_(std::exchange(other.debt_, nullptr)) {
    detail::Access::handle(*this).move_from(detail::Access::handle(other));
  }
  Borrowed& operator=(Borrowed&&) = delete;
  ~Borrowed() {
    detail::Access::handle(*this).reset();
    detail::end_borrow(debt_);
  }

  template <detail::IndexLike... Is> auto operator()(const Is&... indices) const {
    return static_cast<const Base&>(*this)(indices...);
  }
  template <Element U> void fill(U number) = delete;

private:
  detail::Debt* debt_;
};

template <Element T>
Borrowed<T> borrow(const T* data, const Shape& shape, const BorrowOptions& options = {}) {
  return Borrowed<T>({detail::dtype_of<T>, data, shape, options, detail::device_at(data)});
}

/// A std::vector, a std::span or the like.
template <detail::ElementRange Range>
  requires std::contiguous_iterator<std::ranges::iterator_t<Range>> &&
           (std::is_lvalue_reference_v<Range> || std::ranges::enable_borrowed_range<Range>) &&
           (!std::is_array_v<std::remove_reference_t<Range>>)
auto borrow(Range&& range, const std::optional<Shape>& shape = {}) {
  const Shape extents = shape.value_or(Shape(std::ranges::size(range)));
  detail::require_count("borrow", std::ranges::ssize(range), extents);
  return afx::borrow(std::ranges::data(range), extents);
}

/// An ordinary array, which keeps `owner` until neither it nor any work needs the memory.
template <Element T>
Array<T> adopt(const T* data, const Shape& shape, std::shared_ptr<const void> owner,
               const BorrowOptions& options = {}) {
  return detail::Access::make<T, detail::Kind::array>(detail::adopted(
      {detail::dtype_of<T>, data, shape, options, detail::device_at(data)}, std::move(owner)));
}

} // namespace afx
