#pragma once

#include "support/shared_library.hpp"

#include <functional>

namespace afx::cpu {

/// FFTW has one planner for each precision in a process, and it is not thread-safe. Once one of
/// these exists, afx's plans and the program's are made and destroyed one at a time.
class FftwPlanner {
public:
  /// `prefix` is "fftw" or "fftwf".
  FftwPlanner(const SharedLibrary& library, std::string prefix);

  /// Calls `make`, which must not throw. Its plans use none of FFTW's threads, whatever the program
  /// has asked for its own. Those threads would have the program's floating-point mode.
  void plan_serially(const std::function<void()>& make) const;

private:
  std::string prefix_;
};

} // namespace afx::cpu
