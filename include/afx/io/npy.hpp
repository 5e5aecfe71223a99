#pragma once

// NumPy's files. Loading converts to T: floats are rounded, and integers must keep their values.

#include <afx/expr/array.hpp>

#include <string>
#include <vector>

namespace afx {

namespace detail {

struct NamedArray {
  template <ArrayLike X>
  NamedArray(std::string label, const X& x) : name(std::move(label)), value(detail::value_of(x)) {}

  std::string name;
  Value value;
};

Value npy_contents(DType type, const std::string& path);
Value npz_contents(DType type, const std::string& path, const std::string& name);
void write_npy(const std::string& path, const Value& x);

} // namespace detail

template <Element T> Array<T> load_npy(const std::string& path) {
  return detail::Access::make<T, detail::Kind::array>(
      detail::npy_contents(detail::dtype_of<T>, path));
}

/// NumPy has no bf16, so that is saved as float.
template <ArrayLike X> void save_npy(const std::string& path, const X& x) {
  detail::write_npy(path, detail::value_of(x));
}

/// The names of the arrays in an archive, in its order.
std::vector<std::string> npz_names(const std::string& path);

template <Element T> Array<T> load_npz(const std::string& path, const std::string& name) {
  return detail::Access::make<T, detail::Kind::array>(
      detail::npz_contents(detail::dtype_of<T>, path, name));
}

/// Arrays of any types, each with its name.
using NamedArrays = std::vector<detail::NamedArray>;

/// `save_npz("model.npz", {{"weights", W}, {"bias", b}})`
void save_npz(const std::string& path, const NamedArrays& arrays);
void save_npz_compressed(const std::string& path, const NamedArrays& arrays);

} // namespace afx
