#pragma once

#include "support/vocabulary.hpp"

#include <string_view>
#include <vector>

namespace afx::io {

struct Cell {
  std::string_view text; ///< Without its quotes, and the blanks around it.
  bool is_quoted = false;

  bool is_absent() const { return text.empty() && !is_quoted; }
};

/// Cuts text into rows of cells, and passes over comments and rows that hold nothing. A copy goes
/// on from the same place.
class Records {
public:
  /// `lines_before`: how many precede `text` in its file.
  Records(std::string_view text, int64_t lines_before, char delimiter)
      : rest_(text), lines_(lines_before), delimiter_(delimiter) {}

  /// False at the end, after which there are no cells.
  bool next();

  const std::vector<Cell>& cells() const { return cells_; }
  /// Where the row starts, counted from 1.
  int64_t line() const { return line_; }
  char delimiter() const { return delimiter_; }
  std::string_view rest() const { return rest_; }

private:
  bool ends_cell(char c) const {
    return c == delimiter_ || c == '\n' || c == '\r' || (c == '\t' && delimiter_ == ' ');
  }
  std::size_t after_blanks(std::size_t at) const;
  bool is_comment() const;
  bool try_quoted_cell();
  void read_row();

  std::string_view rest_;
  int64_t lines_;
  int64_t line_ = 0;
  char delimiter_;
  std::vector<Cell> cells_;
};

} // namespace afx::io
