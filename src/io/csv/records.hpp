#pragma once

#include "support/vocabulary.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace afx::io {

/// How many rows are looked at to tell how a file was saved.
constexpr int sampled_rows = 100;

struct Cell {
  std::string_view text; ///< Without its quotes, and the blanks around it.
  bool is_quoted = false;

  bool is_absent() const { return text.empty() && !is_quoted; }
};

/// How many cells a row has, without the absent ones at its end.
std::size_t extent_of(const std::vector<Cell>& row);

/// Rows that hold delimiters and nothing else.
struct EmptyRows {
  int64_t count = 0;
  int64_t first_line = 0;
  std::size_t most_cells = 0;
};

/// The lines between two rows: comments, blank lines and empty rows.
struct Gap {
  std::string_view text;
  int64_t first_line = 0;
};

/// Cuts text into rows of cells, and passes over comments and rows that hold nothing. A copy goes
/// on from the same place.
class Records {
public:
  /// `lines_before`: how many precede `text` in its file.
  Records(std::string_view text, int64_t lines_before, char delimiter, std::optional<char> comment)
      : rest_(text), lines_(lines_before), delimiter_(delimiter), comment_(comment) {}

  /// False at the end, after which there are no cells.
  bool next();
  /// Cuts a row of a tab-separated file at its blanks too, if that gives it `width` cells.
  bool try_blanks(std::size_t width);

  const std::vector<Cell>& cells() const { return cells_; }
  /// Where the row starts, counted from 1.
  int64_t line() const { return line_; }
  int64_t last_line() const { return lines_; }
  /// Those that the last call of next() passed over.
  const EmptyRows& empty_rows() const { return empty_rows_; }
  const Gap& gap() const { return gap_; }
  /// The file from the start of the row on.
  std::string_view text() const { return text_; }
  char delimiter() const { return delimiter_; }
  std::string_view rest() const { return rest_; }

private:
  bool ends_cell(char c) const {
    return c == delimiter_ || c == '\n' || c == '\r' || (c == '\t' && delimiter_ == ' ');
  }
  std::size_t after_blanks(std::size_t at) const;
  bool is_comment() const;
  std::size_t length_before_comment() const;
  bool try_quoted_cell();
  void read_row();

  std::string_view text_;
  std::string_view rest_;
  int64_t lines_;
  int64_t line_ = 0;
  char delimiter_;
  std::optional<char> comment_;
  std::vector<Cell> cells_;
  EmptyRows empty_rows_;
  Gap gap_;
};

/// "1 value" or "2 values", for a message about the current row.
std::string values_in(const Records& row);

/// An IoError about one cell of the current row.
[[noreturn]] void refuse_cell(const Records& row, int64_t column, std::string_view complaint);

} // namespace afx::io
