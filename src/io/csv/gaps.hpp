#pragma once

// Comments and blank lines between the rows of a table, which may be rows themselves.

#include "io/csv/survey.hpp"

namespace afx::io {

/// Judges each gap by the shape of the table and by its first row.
class Gaps {
public:
  Gaps(const Table& table, const CsvOptions& options);

  /// Throws for a line that starts with '#' and may be a row, such as `#ff0000,1`. `is_inside`:
  /// the header or a row lies above the gap.
  void require_sure_comments(Gap gap, bool is_inside) const;

  /// The blank lines that are spelled as a row of empty cells would be: any in a table of one
  /// column, and one blank for each delimiter where blanks part named columns.
  EmptyRows blank_rows(Gap gap) const;

private:
  bool may_be_row(std::string_view line, bool is_inside) const;

  const Table& table_;
  const CsvOptions& options_;
  bool has_rows_;
  bool has_labels_;     ///< The first column may hold any text.
  bool has_bare_cells_; ///< There is one column, and the file has no `""` for its empty cells.
};

} // namespace afx::io
