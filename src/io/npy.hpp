#pragma once

// The npy format: a magic string, a version, a Python dictionary, and the elements.

#include "io/elements.hpp"
#include "io/files.hpp"

#include <memory>

namespace afx::io {

/// In the file's own element type. The array must fill the input.
Value read_npy(Input& input);

/// The bytes of the file for `x`. Its elements are fetched as they are read, a piece at a time.
std::unique_ptr<Input> npy_bytes(const Value& x);

} // namespace afx::io
