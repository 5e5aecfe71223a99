#pragma once

#include <fpu_control.h>

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace afx::test {

/// While it lives, this thread rounds in one direction, flushes subnormals to zero, and traps if
/// the processor can.
class HostileMode {
public:
  explicit HostileMode(int rounding) {
    std::fegetenv(&outer_);
    std::fesetround(rounding);
    set_control(control() | flush_to_zero);
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
  }
  ~HostileMode() { std::fesetenv(&outer_); }
  HostileMode(const HostileMode&) = delete;
  HostileMode& operator=(const HostileMode&) = delete;

#ifdef __x86_64__
  static unsigned control() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }

private:
  static constexpr unsigned flush_to_zero = 0x8040;
  static void set_control(unsigned bits) { _mm_setcsr(bits); }
#else
  static unsigned control() {
    fpu_control_t bits = 0;
    _FPU_GETCW(bits);
    return bits;
  }

private:
  static constexpr unsigned flush_to_zero = 1U << 24;
  static void set_control(fpu_control_t bits) { _FPU_SETCW(bits); }
#endif

  std::fenv_t outer_{};
};

} // namespace afx::test
