#pragma once

// The Matrix Market exchange format, as NIST defines it.

#include "io/elements.hpp"
#include "io/files.hpp"

namespace afx::io {

/// A file's entries, with those that its symmetry implies. Positions count from 0.
struct MarketMatrix {
  Shape shape;
  DType type = DType::float64; ///< Or int64, uint64 or complex128.
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
  std::vector<std::uint64_t> values; ///< The bits of each, or of its two parts.
};

MarketMatrix read_market(const std::string& path);

/// `values` is a table. `rows` and `columns` place each of them; without those they are the whole
/// matrix, column by column.
void write_market(const std::string& path, const Shape& shape, const Value& values,
                  std::optional<std::array<std::span<const int64_t>, 2>> positions);

} // namespace afx::io
