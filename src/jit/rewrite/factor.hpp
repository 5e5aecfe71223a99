#pragma once

// A matrix as the rewrites of products see it.

#include "jit/rewrite/scaled.hpp"

namespace afx::jit {

/// A matrix, read from a term at `at`, whose loops are its row and its column.
struct Factor {
  enum class Kind : std::uint8_t {
    dense,
    diagonal,
    inverse, ///< The term is an Inverse.
    ones     ///< It stands for a sum, and has no term.
  };

  int term;
  IndexMap at;
  SymInt rows;
  SymInt columns;
  bool conjugated = false;
  Kind kind = Kind::dense;

  /// All of a term that has at most two axes longer than 1.
  static Factor of(int term, const SymShape& shape, SymInt rows, SymInt columns);
  Factor transposed() const;
  Scaled value() const { return {term, at, {}, conjugated}; }
};

/// A map's loops 0 and 1 become these; none leaves the index at 0.
IndexMap following(int row_loop, int column_loop);

/// Adds a term of rank 2 that has a factor's value.
int term_of(Program& program, const Factor& x);
/// What is under all of a factor's views, conjugates and, if `may_scale`, scalars.
Scaled source_of(const Program& program, const Factor& x, bool may_scale = true);
/// Whether two factors have the same elements of one array as their source.
bool are_one_matrix(const Program& program, const Factor& a, const Factor& b,
                    bool may_scale = true);

} // namespace afx::jit
