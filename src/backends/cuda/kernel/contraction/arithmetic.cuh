#pragma once

// Quicker ways to divide and to exponentiate, for the points of a contraction. See
// ir::Value::Manner.

#include "prelude/ops.hpp"

namespace afx::prelude {

/// For values that are only terms of sums. They keep the whole range of a float.
namespace roughly {

/// Within 2 ULP. Most of its work depends on y alone, and so is done once for many x.
AFX_INLINE float divide(float x, float y) {
  const float scale = abs(y) < 0x1p-126F ? 0x1p24F : (abs(y) > 0x1p126F ? 0.25F : 1);
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(y * scale));
  return x * scale * reciprocal;
}

AFX_INLINE float chain_divide(float x, float y) { return (x == 0) | isinf(y) ? 0 : divide(x, y); }

/// It errs as if x had been rounded once more. The square has the subnormal results.
AFX_INLINE float exp(float x) {
  float root;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x * 0x1.715476p-1F));
  return root * root;
}

} // namespace roughly

/// Two corrections make a product with the reciprocal the rounded quotient (Brisebarre, Muller and
/// Raina, 2004), unless something leaves the range. A rehearsal tells whether it might.
struct Quotients {
  bool are_quick = false;
  bool are_in_range = true;

  AFX_INLINE float divide(float x, float y) {
    if (!are_quick) return x / y;
    const auto is_moderate = [](float z) { return (abs(z) > 0x1p-60F) & (abs(z) < 0x1p60F); };
    are_in_range &= is_moderate(x) & is_moderate(y);
    const float reciprocal = 1 / y;
    const float estimate = x * reciprocal;
    return fma(fma(-y, estimate, x), reciprocal, estimate);
  }
};

} // namespace afx::prelude
