#pragma once

// Headers whose names are numbers: pandas calls columns 0, 1, 2..., and people call them by years.
// Such a row is suspect if its numbers run as names do, and the cells below are unlike them.

#include "io/csv/records.hpp"

#include <span>

namespace afx::io {

/// How whole numbers run, from the least like names to the most.
enum class Numbering : std::uint8_t {
  none,
  rising,
  series,    ///< Three or more that rise in equal steps, or five or more that rise.
  from_zero, ///< 0, 1, 2...
  years,     ///< In order, either way.
};

/// `none` unless all are whole numbers, written as digits alone.
Numbering numbering_of(std::span<const std::string_view> cells);

enum class Role : std::uint8_t { data, header, ambiguous };

/// Of a row that has numbers in it and no header above it. It looks at `most_rows` below.
Role role_of(const Records& row, int64_t most_rows);

/// Whether the first cells of this row and the next are 0 and 1, or 1 and 2.
bool starts_with_row_numbers(Records rows);

} // namespace afx::io
