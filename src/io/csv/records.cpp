#include "io/csv/records.hpp"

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

} // namespace

bool Records::next() {
  while (!rest_.empty()) {
    line_ = ++lines_;
    cells_.clear();
    if (!is_comment()) read_row();
    take_line(rest_);
    if (!std::all_of(cells_.begin(), cells_.end(), std::mem_fn(&Cell::is_absent))) return true;
  }
  cells_.clear();
  return false;
}

std::size_t Records::after_blanks(std::size_t at) const {
  while (at < rest_.size() && is_padding(rest_[at]) && (rest_[at] != '\t' || delimiter_ != '\t'))
    ++at;
  return at;
}

/// A spreadsheet writes a failed formula as #N/A, #DIV/0! or ####, and that row must not vanish.
bool Records::is_comment() const {
  if (!rest_.starts_with('#')) return false;
  const std::string_view cell(rest_.begin(), std::find_if(rest_.begin(), rest_.end(),
                                                          [&](char c) { return ends_cell(c); }));
  if (cell.find(' ') != std::string_view::npos) return true;
  const bool has_neighbour = delimiter_ != ' ' && rest_.substr(cell.size()).starts_with(delimiter_);
  const bool is_too_wide = cell.size() > 2 && cell.find_first_not_of('#') == cell.npos;
  return !(cell == "#N/A" || cell.ends_with('!') || cell.ends_with('?') ||
           (is_too_wide && has_neighbour));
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
      while (length < rest_.size() && !ends_cell(rest_[length])) ++length;
      if (length > 0 || delimiter_ != ' ') // In place: copying a fresh Cell stalls on its stores.
        cells_.emplace_back().text = without_padding(rest_.substr(0, length));
      rest_.remove_prefix(length);
    }
    if (rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r') return;
    rest_.remove_prefix(1);
  }
}

} // namespace afx::io
