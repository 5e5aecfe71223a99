#pragma once

// The safetensors format of model weights. Loading converts to T as load_npy does.

#include <afx/io/npy.hpp>

namespace afx {

namespace detail {
Value safetensors_contents(DType type, const std::string& path, const std::string& name);
} // namespace detail

/// In the order of their data.
std::vector<std::string> safetensors_names(const std::string& path);

template <Element T> Array<T> load_safetensors(const std::string& path, const std::string& name) {
  return detail::like<Array<T>>(detail::safetensors_contents(detail::dtype_of<T>, path, name));
}

/// `save_safetensors("model.safetensors", {{"weights", W}, {"bias", b}})`
void save_safetensors(const std::string& path, const NamedArrays& arrays);

} // namespace afx
