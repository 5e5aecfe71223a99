#pragma once

#include "ir/kernel.hpp"
#include "support/layout.hpp"

#include <vector>

namespace afx::jit {

/// A kernel with its sizes still in it: the IR's values over concrete loops and strides.
struct Nest {
  struct Loop {
    SymInt extent;
    int scope;
  };

  struct Access {
    ir::Operand::Role role;
    DType type;
    int term;
    int alignment; ///< Of the term's memory, in bytes.
    SymInt offset;
    std::vector<SymInt> strides; ///< One for each loop.
    /// If the kernel computes a further offset, that is a multiple of this; else 0.
    SymInt grain = 0;
    int buffer = -1; ///< See Memory::buffer.
    std::optional<ir::Field> field = {};

    /// Whether the two read one array, perhaps at different offsets, and so share cache lines.
    bool is_shift_of(const Access& other) const {
      return role == ir::Operand::Role::input && role == other.role && strides == other.strides &&
             (term == other.term || (buffer >= 0 && buffer == other.buffer));
    }

    /// Offsets that only happen to be equal count as different.
    friend bool operator==(const Access& a, const Access& b) {
      return std::tie(a.role, a.type, a.term) == std::tie(b.role, b.type, b.term) &&
             a.offset.identity() == b.offset.identity() && a.strides == b.strides &&
             a.grain == b.grain;
    }
  };

  /// What the kernel copies from the base of its first store to that store's output. See
  /// writes.hpp.
  struct Frame {
    int base = -1;
    std::vector<std::array<SymInt, 4>> slabs = {};
  };

  std::vector<Loop> loops;
  std::vector<Access> accesses;
  std::vector<int> numbers; ///< Positions among the evaluation's numbers.
  std::vector<ir::Value> values;
  std::vector<ir::Store> stores;
  bool is_batch = false; ///< Its reduction stands for a batch of small products.
  Frame frame = {};
  SymInt places = 0; ///< Of the array that it scatters to.

  SymInt points_in(int scope) const;
  /// Whether the inner scope must be walked in order, since there is a result after each step.
  bool is_sequential() const;
  bool has(ir::Value::Form form) const;
  /// Whether the kernel could write `output` over `input`, and still read all that it needs of
  /// that.
  bool can_overwrite(int input, int output) const;
  /// How far an access moves along each loop. A computed offset is taken to move by its grain.
  std::vector<SymInt> movement(const Access& access) const;
  /// For each value, the loops that it changes with.
  std::vector<AxisSet> loops_of_values() const;
  /// Roughly, the instructions for one point.
  int cost() const;
  /// How many points an access tells apart.
  SymInt reach(const Access& access) const;
  /// The array with the greatest reach, an output before an input; null if there is no array.
  const Access* dominant() const;
  /// The outer or inner loop along which an access moves least, if it moves at all; else -1.
  int fastest_loop(const Access& access) const;
};

} // namespace afx::jit
