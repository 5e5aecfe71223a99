#pragma once

#include "jit/program.hpp"

#include <optional>
#include <set>

namespace afx::jit {

/// Where the values of a region end.
struct Sink {
  enum class Kind : std::uint8_t {
    reduction,
    weighted_sum, ///< A Product, with a value of the region as one factor.
    store         ///< The term itself is needed in memory.
  };

  Kind kind;
  int term;
  int side = 0; ///< Which operand is the region's, unless it is a store.
};

/// Some products of one size, and all that is computed from them element by element. If each sink
/// computes what it needs of these tile by tile, none of them is ever stored.
struct Region {
  SymInt size;
  std::vector<int> products = {};
  std::set<int> unstored = {};
  std::vector<Sink> sinks = {}; ///< In the order of the program.
};

/// Of a Product.
struct Sides {
  Sides(const Program& program, int product);

  SymInt batch;
  SymInt rows;
  SymInt depth;
  SymInt columns;
};

/// Whether a term is a product that is large, and larger than its factors.
bool is_worth_tiling(const Program& program, int term);
/// The region that a product is in.
Region region_of(const Program& program, int product);
/// One that only stores the product.
Region region_alone(const Program& program, int product);

} // namespace afx::jit
