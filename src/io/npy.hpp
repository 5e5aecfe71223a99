#pragma once

// The npy format: a magic string, a version, a Python dictionary, and the elements.

#include "io/elements.hpp"
#include "io/files.hpp"

#include <functional>

namespace afx::io {

/// In the file's own element type.
Value read_npy(Input& input);

/// Shows `use` the bytes of the file, in two parts.
void with_npy(const Value& x, const std::function<void(std::span<const std::string_view>)>& use);

} // namespace afx::io
