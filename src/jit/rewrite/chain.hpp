#pragma once

// A term, seen as a product of any number of matrices.

#include "jit/rewrite/scaled.hpp"

#include <map>

namespace afx::jit {

/// A matrix, read from a term at `at`, whose loops are its row and its column.
struct Factor {
  enum class Kind : std::uint8_t {
    dense,
    diagonal,
    inverse, ///< The term is the result of a getrs on the identity.
    ones     ///< It stands for a sum, and has no term.
  };

  int term;
  IndexMap at;
  int64_t rows;
  int64_t columns;
  bool conjugated = false;
  Kind kind = Kind::dense;

  /// All of a term that has at most two axes longer than 1.
  static Factor of(int term, const Shape& shape, int64_t rows, int64_t columns);
  Factor transposed() const;
  Scaled value() const { return {term, at, {}, conjugated}; }
};

/// Factors `first` to `last` of a chain.
struct Span {
  int first;
  int last;

  friend auto operator<=>(const Span&, const Span&) = default;
};

/// For each product of a chain, the last factor of its left operand.
using Splits = std::map<Span, int>;

struct Chain {
  /// What is wanted of the product of all the factors.
  enum class Part : std::uint8_t { whole, diagonal, trace };

  std::vector<Factor> factors;
  runtime::Coefficient scale;
  Part part = Part::whole;
  Splits written;
  /// The product terms that it stands for.
  std::vector<int> products;
  /// Some of those are needed only in part.
  bool is_sliced = false;

  Span all() const { return {0, count_of(factors) - 1}; }
};

/// The chain behind a product, or behind a view or a sum of one. It takes in each product that
/// nothing else needs.
std::optional<Chain> find_chain(const Program& program, int root);

/// A map's loops 0 and 1 become these; none leaves the index at 0.
IndexMap following(int row_loop, int column_loop);

} // namespace afx::jit
