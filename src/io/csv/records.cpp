#include "io/csv/records.hpp"

#include "io/csv/spelling.hpp"
#include "io/files.hpp"

#include <algorithm>
#include <functional>

namespace afx::io {
namespace {

bool is_padding(char c) { return c == ' ' || c == '\t'; }

inline std::string_view without_padding(std::string_view text) {
  while (!text.empty() && is_padding(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_padding(text.back())) text.remove_suffix(1);
  return text;
}

/// A spreadsheet writes one as #N/A, #DIV/0! or ####, or as #NV and the like in other languages.
/// Its row must not vanish as a comment.
bool is_failed_formula(std::string_view cell, bool has_neighbour) {
  if (cell.find(' ') != cell.npos) return false;
  const bool is_too_wide = cell.size() > 2 && cell.find_first_not_of('#') == cell.npos;
  return cell.ends_with('!') || cell.ends_with('?') || (is_too_wide && has_neighbour) ||
         is_one_of(cell, {"#N/A", "#NV", "#N/D", "#N/B", "#I/T"});
}

} // namespace

std::size_t extent_of(const std::vector<Cell>& row) {
  return row.rend() - std::find_if_not(row.rbegin(), row.rend(), std::mem_fn(&Cell::is_absent));
}

bool Records::next() {
  empty_rows_ = {};
  gap_ = {rest_.substr(0, 0), lines_ + 1};
  while (!rest_.empty()) {
    line_ = ++lines_;
    text_ = rest_;
    cells_.clear();
    if (!is_comment()) read_row();
    take_line(rest_);
    if (extent_of(cells_) > 0) return true;
    gap_.text = {gap_.text.begin(), rest_.begin()};
    if (cells_.size() < 2) continue;
    if (empty_rows_.count++ == 0) empty_rows_.first_line = line_;
    empty_rows_.most_cells = std::max(empty_rows_.most_cells, cells_.size());
  }
  cells_.clear();
  return false;
}

bool Records::try_blanks(std::size_t width) {
  if (delimiter_ != '\t' || cells_.empty() || cells_.size() >= width) return false;
  Records again(text_, line_ - 1, ' ', comment_);
  if (!again.next() || again.cells_.size() != width) return false;
  // Beside a tab, a blank between words is part of a label, and an empty cell would be lost.
  const auto is_cuttable = [](const Cell& cell) {
    return has_digit(cell.text.substr(0, cell.text.find(' '))) ||
           (!cell.is_absent() && cell.text.find(' ') == cell.text.npos);
  };
  if (cells_.size() > 1 && !std::ranges::all_of(cells_, is_cuttable)) return false;
  cells_ = again.cells_;
  return true;
}

std::size_t Records::after_blanks(std::size_t at) const {
  while (at < rest_.size() && is_padding(rest_[at]) && (rest_[at] != '\t' || delimiter_ != '\t'))
    ++at;
  return at;
}

bool Records::is_comment() const {
  const std::string_view line = rest_.substr(after_blanks(0));
  if (comment_ && line.starts_with(*comment_)) return true;
  if (!line.starts_with('#') || comment_ == no_comments) return false;
  const std::string_view cell(line.begin(),
                              std::ranges::find_if(line, [&](char c) { return ends_cell(c); }));
  const bool has_neighbour = delimiter_ != ' ' && line.substr(cell.size()).starts_with(delimiter_);
  return !is_failed_formula(cell, has_neighbour);
}

/// Of the unquoted cell that starts here. The mark in `5 %,` is part of it.
std::size_t Records::length_before_comment() const {
  std::size_t at = 0;
  for (; at < rest_.size() && !ends_cell(rest_[at]); ++at) {
    if (rest_[at] != comment_ || !is_padding(*(rest_.data() + at - 1))) continue;
    if (rest_.substr(at + 1, 1).find_first_of(",;") != 0) break;
  }
  return at;
}

/// A quote that no later one closes at the end of a cell is ordinary text.
bool Records::try_quoted_cell() {
  std::size_t close = rest_.find('"', 1);
  while (close != rest_.npos && rest_.substr(close).starts_with("\"\""))
    close = rest_.find('"', close + 2);
  if (close == rest_.npos) return false;
  const std::size_t end = delimiter_ == ' ' ? close + 1 : after_blanks(close + 1);
  if (end < rest_.size() && !ends_cell(rest_[end])) return false;

  const std::string_view inside = rest_.substr(1, close - 1);
  lines_ += std::count(inside.begin(), inside.end(), '\n');
  cells_.push_back({without_padding(inside), true});
  rest_.remove_prefix(end);
  return true;
}

void Records::read_row() {
  while (true) {
    rest_.remove_prefix(after_blanks(0));
    if (!rest_.starts_with('"') || !try_quoted_cell()) {
      std::size_t length = 0;
      if (comment_) length = length_before_comment();
      else
        while (length < rest_.size() && !ends_cell(rest_[length])) ++length;
      if (length > 0 || delimiter_ != ' ') // In place: copying a fresh Cell stalls on its stores.
        cells_.emplace_back().text = without_padding(rest_.substr(0, length));
      rest_.remove_prefix(length);
    }
    if (rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r' || rest_[0] == comment_) return;
    rest_.remove_prefix(1);
  }
}

std::string values_in(const Records& row) {
  return fmt::format("{} value{}", row.cells().size(), row.cells().size() == 1 ? "" : "s");
}

void refuse_cell(const Records& row, int64_t column, std::string_view complaint) {
  fail<IoError>("line {}, column {}: {} {}", row.line(), column + 1,
                excerpt(row.cells()[column].text), complaint);
}

} // namespace afx::io
