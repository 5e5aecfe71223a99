#include "jit/tune/race.hpp"

#include <span>

namespace afx::jit {

Verdict race(const std::vector<Runner>& runners) {
  constexpr double margin = 0.97;
  const Runner& standing = runners.front();
  const double to_beat = standing.seconds();
  const Runner* best = &standing;
  double least = margin * to_beat;
  for (const Runner& runner : std::span(runners).subspan(1)) {
    if (!runner.is_right()) continue;
    if (const double seconds = runner.seconds(); seconds < least) {
      least = seconds;
      best = &runner;
    }
  }
  // The least of many times flatters its runner.
  if (best != &standing) {
    const Verdict again{best->choice, best->seconds(), standing.seconds()};
    if (again.seconds < margin * again.default_seconds) return again;
  }
  return {standing.choice, to_beat, to_beat};
}

} // namespace afx::jit
