#pragma once

// NumPy's spelling of numbers, with its default print options.

#include "support/vocabulary.hpp"

#include <span>
#include <string>
#include <vector>

namespace afx::io {

/// The elements of one array: in one notation, and padded to line up.
std::vector<std::string> aligned_texts(std::span<const Number> numbers);

/// A number on its own, with the fewest digits that identify it.
std::string scalar_text(const Number& number);

} // namespace afx::io
