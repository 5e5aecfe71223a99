#pragma once

#include <vector>

namespace afx::ir {

/// A product of some of an evaluation's plain numbers: the alpha or the beta of a library call.
struct Coefficient {
  struct Factor {
    int number; ///< Its position among them.
    bool divides;
    bool conjugated;
  };

  std::vector<Factor> factors;
  bool negated = false;

  bool is_one() const { return factors.empty() && !negated; }

  friend Coefficient operator*(Coefficient a, const Coefficient& b) {
    a.factors.insert(a.factors.end(), b.factors.begin(), b.factors.end());
    a.negated = a.negated != b.negated;
    return a;
  }
};

} // namespace afx::ir
