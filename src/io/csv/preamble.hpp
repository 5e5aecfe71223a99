#pragma once

// What lies above the first row of data: titles, a header and perhaps a row of units.

#include "io/csv/records.hpp"

#include <afx/io/csv.hpp>

namespace afx::io {

/// The last and widest row of text above the data. It may be only a title.
struct Heading {
  std::vector<Cell> cells = {};
  int64_t last_line = 0;
  std::string_view text = {}; ///< The file from the start of its cells' row on.

  /// Whether it reaches as far as this row does, and so is its header.
  bool covers(const Records& row) const {
    return !cells.empty() && extent_of(cells) >= extent_of(row.cells());
  }
};

/// Moves from the file's first row to the first that is not certainly text. A faulty row stays,
/// for the reader to refuse.
Heading pass_preamble(Records& rows, const CsvOptions& options);

} // namespace afx::io
