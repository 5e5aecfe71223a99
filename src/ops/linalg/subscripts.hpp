#pragma once

// The notation of einsum.

#include "support/vocabulary.hpp"

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace afx::ops {

/// A character for each axis. Those that an ellipsis stands for get codes below the letters.
using Labels = std::string;

struct Subscripts {
  /// Throws ValueError for bad notation, and ShapeError if the shapes do not fit it.
  Subscripts(std::string_view notation, std::span<const Shape> shapes);

  int64_t extent_of(char label) const { return extents_[static_cast<unsigned char>(label)]; }
  Shape shape_of(const Labels& labels) const;

  std::vector<Labels> inputs;
  Labels output;

private:
  void measure(std::string_view notation, const Labels& labels, const Shape& shape);

  std::array<int64_t, 128> extents_{};
};

inline bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

} // namespace afx::ops
