#pragma once

// Looking through what a product can take in for free: views, conjugates, copies and scalars.

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// `scale * term[at]`, with the term conjugated or not.
struct Scaled {
  int term;
  IndexMap at;
  ir::Coefficient scale = {};
  bool conjugated = false;
};

/// Adds the terms that multiply a term by a coefficient, whose numbers have the term's type.
int times(Program& program, int term, const ir::Coefficient& scale);

/// Whether the library applies alpha to the finished sums of a product with these sides. cuBLAS's
/// kernels for thin ones scale a factor instead, which may leave the range.
bool takes_alpha(const Target& target, SymInt rows, SymInt inner, SymInt columns);

/// Whether the scalars of a product's factors may become its alpha.
bool may_move_scalars(const Program& program);

/// The same value, one step further in, if that step is free.
std::optional<Scaled> peel(const Program& program, Scaled x, bool may_scale = true);
/// Peels for as long as nothing else needs what is underneath.
Scaled innermost(const Program& program, Scaled x);

bool is_sum(const Term& term);

} // namespace afx::jit
