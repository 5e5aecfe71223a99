#pragma once

// Arrays that follow one formula here and another there: joins, chains of writes, and elementwise
// work on those. A kernel is fastest with one formula, so such an array is best written patch by
// patch, and a slice that lies in one patch needs only that one's formula.

#include "jit/program.hpp"

#include <map>
#include <optional>

namespace afx::jit {

/// The indices from `start` on, so many along each axis.
struct Box {
  static Box whole(const SymShape& shape);
  /// Nothing unless the write's region is a box.
  static std::optional<Box> of(const Program& program, int update);

  /// From its own indices to those of the array.
  IndexMap map() const;
  /// Boxes that are apart, and have all of this one that is not in the other.
  std::vector<Box> without(const Box& other) const;

  SymShape start;
  SymShape extents;
};

struct Patch {
  Box box;
  int term; ///< Of the box's shape.
};

class Piecewise {
public:
  explicit Piecewise(Program& program) : program_(program), is_open_(program.size()) {}

  /// Lets the functions below look into a join, a write to a box, a view that is not flat, or an
  /// elementwise term.
  void open(int term) { is_open_[term] = true; }
  bool is_open(int term) const { return term < count_of(is_open_) && is_open_[term]; }
  /// Whether it is elementwise or such a view, and an operand is open.
  bool follows_open(int term) const;

  /// A term equal to a view, which has one formula; nothing if the view has several.
  std::optional<int> formula_of(int view);
  /// Adds patches, each of one formula, that make up a box of a term. It looks into the term
  /// itself.
  void cover(int term, const Box& box, std::vector<Patch>& patches);

private:
  /// Where a view passes from one formula to another.
  struct Cut {
    int loop;
    SymInt position;
  };
  /// A term, or why there is none.
  using Seen = std::variant<int, Cut>;
  struct Sight {
    IndexMap at;
    const SymShape& shape;
  };

  Seen see(int term, const Sight& sight);
  Seen see_into(int term, const Sight& sight);
  Seen see_elementwise(int term, const Sight& sight);
  Seen see_join(int term, const Sight& sight);
  Seen see_update(int term, const Sight& sight);
  Seen cut_at(int term, const Sight& sight, int axis, SymInt boundary);

  using Key = std::tuple<int, IndexMap, std::vector<int64_t>>;

  Program& program_;
  std::vector<bool> is_open_;
  std::map<Key, int> seen_;
};

/// The last of a chain of writes that puts the patches into `base`.
int write_patches(Program& program, int base, const std::vector<Patch>& patches);

} // namespace afx::jit
