#pragma once

// Tells data from names by what the cells hold.

#include "io/csv/records.hpp"

#include <array>

namespace afx::io {

enum class CellKind : std::uint8_t {
  missing,
  number,
  name,
  quantity, ///< Such as 1.5kg or 100m: faulty data, or a name if others are beside it.
  filler,   ///< Such as - or ***, which stands where there is nothing to say.
  faulty,   ///< Such as 12%, 2024-05-01 or #REF!.
};

CellKind kind_of(std::string_view cell);

/// Such as "n.d.", "error" or "about 2.5": text that people write in place of a value.
bool looks_like_value(std::string_view name);

/// Counts the kinds of a row's chosen cells. If none are chosen, or the row lacks one, it counts
/// all.
class Census {
public:
  explicit Census(const Records& row, const std::vector<int64_t>& chosen = {});

  int64_t count(CellKind kind) const { return counts_[static_cast<int>(kind)]; }
  const std::vector<Cell>& cells() const { return cells_; }
  bool is_data() const {
    return !lacks_a_column_ &&
           count(CellKind::number) + count(CellKind::missing) == std::ssize(cells_);
  }
  bool is_text() const {
    return count(CellKind::name) > 0 && count(CellKind::number) + count(CellKind::faulty) == 0;
  }

private:
  bool lacks_a_column_;
  std::vector<Cell> cells_;
  std::array<int64_t, static_cast<int>(CellKind::faulty) + 1> counts_{};
};

} // namespace afx::io
