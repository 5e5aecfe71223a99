#pragma once

// Sparse matrices in compressed rows, and how they are made.

#include <afx/linalg/outcome.hpp>

#include <string>

namespace afx {

namespace detail {

/// The columns of each row ascend. The indices are int32, and all but `rows` and `values` is
/// stored.
struct Compressed {
  Shape extents; ///< Before any transposition.
  Value offsets;
  Value columns;
  Value rows; ///< Of each entry. It stays a recipe unless something needs it.
  Value values;
  bool is_transposed = false;

  Shape shape() const { return is_transposed ? Shape(extents[1], extents[0]) : extents; }
};

Compressed empty_sparse(DType type, const Shape& shape, Device device);
Compressed compressed(Value dense);
Compressed compressed_triplets(const Value& rows, const Value& columns, const Value& values,
                               const Shape& shape);
Compressed compressed_rows(const Value& offsets, const Value& columns, const Value& values,
                           const Shape& shape);
Compressed sparse_market_contents(DType type, const std::string& path);
void write_market(const std::string& path, const Compressed& s);

Compressed transposed(Compressed s, bool conjugate);
Compressed moved_to(const Compressed& s, Device device);
/// The offsets and the columns, as int64, and the values.
std::array<Value, 3> parts_of(const Compressed& s);
Value expanded(const Compressed& s);

} // namespace detail

/// `auto [offsets, columns, values] = S.csr()`: row i has the entries from offsets(i) up to
/// offsets(i + 1), in the order of their columns.
template <Element T> struct Csr {
  Vector<std::int64_t> offsets;
  Vector<std::int64_t> columns;
  Vector<T> values;
};

/// A matrix that holds only its entries. It never changes, and copies cost O(1).
template <Element T>
  requires(detail::solver_type(detail::dtype_of<T>) == detail::dtype_of<T>)
class Sparse {
public:
  using value_type = T;

  /// Of shape (0, 0).
  Sparse() : Sparse(detail::empty_sparse(detail::dtype_of<T>, {0, 0}, default_device())) {}
  explicit Sparse(detail::Compressed parts) : handle_(std::move(parts)) {}
  // It has no moves, which would leave it with nothing.
  Sparse(const Sparse&) = default;
  Sparse& operator=(const Sparse&) & = default;
  ~Sparse() = default;

  Shape shape() const { return handle_.shape(); }
  std::int64_t shape(int axis) const { return detail::extent_in(shape(), axis); }
  /// The number of entries, including any that are zero.
  std::int64_t nnz() const { return detail::shape_of(handle_.values)[0]; }
  Device device() const { return detail::device_of(handle_.values); }

  Sparse t() const { return Sparse(detail::transposed(handle_, false)); }
  Sparse h() const { return Sparse(detail::transposed(handle_, true)); }
  Sparse to(Device device) const { return Sparse(detail::moved_to(handle_, device)); }

  Matrix<T> to_dense() const { return detail::like<Matrix<T>>(detail::expanded(handle_)); }

  /// For a transposed matrix, this sorts the entries.
  Csr<T> csr() const {
    const auto [offsets, columns, values] = detail::parts_of(handle_);
    return {detail::like<Vector<std::int64_t>>(offsets),
            detail::like<Vector<std::int64_t>>(columns), detail::like<Vector<T>>(values)};
  }

private:
  friend detail::Access;
  detail::Compressed handle_;
};

namespace detail {
template <DType D> using SparseOf = Sparse<TypeOf<solver_type(D)>>;
} // namespace detail

// These wait for the device. Integers become double, and the half types float.

/// The elements that are not zero.
template <detail::MatrixLike X> auto sparse(X&& dense) {
  return detail::SparseOf<detail::type_of<X>>(
      detail::compressed(detail::value_of(std::forward<X>(dense))));
}

/// From entries in any order. Those at one place are summed.
template <detail::IntegerArray I, detail::IntegerArray J, ArrayLike X>
auto sparse(const I& rows, const J& columns, const X& values, const Shape& shape) {
  return detail::SparseOf<detail::type_of<X>>(detail::compressed_triplets(
      detail::value_of(rows), detail::value_of(columns), detail::value_of(values), shape));
}

/// From the parts of a Csr, though a row's columns may come in any order, and repeat.
template <detail::IntegerArray I, detail::IntegerArray J, ArrayLike X>
auto sparse_from_csr(const I& offsets, const J& columns, const X& values, const Shape& shape) {
  return detail::SparseOf<detail::type_of<X>>(detail::compressed_rows(
      detail::value_of(offsets), detail::value_of(columns), detail::value_of(values), shape));
}

/// As load_matrix_market, without ever making the dense matrix.
template <Element T> Sparse<T> load_sparse_matrix_market(const std::string& path) {
  return Sparse<T>(detail::sparse_market_contents(detail::dtype_of<T>, path));
}

/// In the `coordinate` format.
template <Element T> void save_matrix_market(const std::string& path, const Sparse<T>& s) {
  detail::write_market(path, detail::Access::handle(s));
}

} // namespace afx
