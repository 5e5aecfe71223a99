#pragma once

// afx computes in IEEE 754's default mode: rounding to nearest, with subnormal numbers, and with no
// traps. So a result depends neither on the caller's mode nor on the thread that computes it.

#include <cfenv>
#include <optional>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace afx {

/// Keeps this thread in that mode while it lives. It costs next to nothing if it is there already.
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    if (is_default()) return;
    std::fegetenv(&outer_.emplace());
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() {
    if (outer_) std::fesetenv(&*outer_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

private:
  static bool is_default() {
#ifdef __x86_64__
    return (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK;
#elif defined(__aarch64__)
    unsigned long control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
#else
    return false;
#endif
  }

  std::optional<std::fenv_t> outer_;
};

} // namespace afx
