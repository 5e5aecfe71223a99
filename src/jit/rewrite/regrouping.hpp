#pragma once

// Whether a chain is worth computing through other intermediates than the written ones. Those may
// leave the range of their type, so they need a check, and on a GPU that costs a wait.

#include "jit/rewrite/chain.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

struct Regrouping {
  /// Its only inverses are those that become solves.
  Chain chain;
  Bracketing order;
  bool is_checked = false;
  /// Scalars have been taken off the factors, to be applied last.
  bool moves_scalars = false;
};

/// Nothing if even the part of the product that is wanted would need a check, and cannot have one.
std::optional<Regrouping> regroup(const Program& program, Chain chain, const Target& target,
                                  bool may_check);

/// Whether a product of these sizes, if it is symmetric, is faster as one triangle.
bool suits_gram(const Factor& a, const Factor& b, Precision precision, const Target& target);

} // namespace afx::jit
