#pragma once

// A term, seen as a product of any number of matrices.

#include "jit/rewrite/factor.hpp"

#include <map>

namespace afx::jit {

/// Factors `first` to `last` of a chain.
struct Span {
  int first;
  int last;

  friend auto operator<=>(const Span&, const Span&) = default;
};

/// For each product of a chain, the last factor of its left operand.
using Bracketing = std::map<Span, int>;

struct Chain {
  /// What is wanted of the product of all the factors.
  enum class Part : std::uint8_t { whole, diagonal, trace };

  std::vector<Factor> factors;
  /// The scalars that are written on a product, or on an inverse.
  std::map<Span, ir::Coefficient> scales;
  Part part = Part::whole;
  SymInt divisor = 1; ///< Of a mean.
  Bracketing written;
  Precision precision = Precision::tf32; ///< The highest that any of its products asks for.
  /// The product terms that it stands for.
  std::vector<int> products;
  /// Some of those are needed only in part.
  bool is_sliced = false;

  Span all() const { return {0, count_of(factors) - 1}; }
};

/// How an inverse is made. A getrs solves for the identity, with the factors of a matrix whose rows
/// and columns were scaled by powers of two. Its column-major result is then scaled by both.
struct Inverse {
  int solver;
  int column_powers; ///< As a row.
  int row_powers;    ///< As a column.
};

/// The inverse that a term is, if nothing else needs it.
std::optional<Inverse> inverse_at(const Program& program, int id);

/// The chain behind a product, or behind a view, a sum or a mean of one. It takes in each product
/// that nothing else needs.
std::optional<Chain> find_chain(const Program& program, int root);

} // namespace afx::jit
