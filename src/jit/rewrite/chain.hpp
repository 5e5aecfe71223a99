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
using Splits = std::map<Span, int>;

struct Chain {
  /// What is wanted of the product of all the factors.
  enum class Part : std::uint8_t { whole, diagonal, trace };

  std::vector<Factor> factors;
  runtime::Coefficient scale;
  Part part = Part::whole;
  Splits written;
  Precision precision = Precision::tf32; ///< The highest that any of its products asks for.
  /// The product terms that it stands for.
  std::vector<int> products;
  /// Some of those are needed only in part.
  bool is_sliced = false;

  Span all() const { return {0, count_of(factors) - 1}; }
};

/// The chain behind a product, or behind a view or a sum of one. It takes in each product that
/// nothing else needs.
std::optional<Chain> find_chain(const Program& program, int root);

} // namespace afx::jit
