#pragma once

// Works out how a file was saved, before its numbers are read.

#include "io/csv/records.hpp"

#include <afx/io/csv.hpp>

namespace afx::io {

struct Table {
  Records rows;                      ///< At the first, if there is one.
  std::vector<int64_t> columns = {}; ///< The cells that are read.
  /// Every row has so many cells. Any beyond them are empty.
  int64_t width = 0;
  char decimal = '.';
  bool has_header = false;
};

/// Throws where the file could mean two things.
Table survey(std::string_view text, const CsvOptions& options);

} // namespace afx::io
