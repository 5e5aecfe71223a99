#include "jit/tune/race.hpp"

#include <span>

namespace afx::jit {

Verdict race(const std::vector<Runner>& runners) {
  constexpr double margin = 0.97;
  constexpr double sprint = 3e-4;
  constexpr double long_run = 3e-3;
  const Runner& standing = runners.front();
  const double to_beat = standing.seconds(sprint);
  const Runner* best = &standing;
  double least = margin * to_beat;
  for (const Runner& runner : std::span(runners).subspan(1)) {
    if (!runner.is_right()) continue;
    if (const double seconds = runner.seconds(sprint); seconds < least) {
      least = seconds;
      best = &runner;
    }
  }

  // The least of many times flatters its runner, and a device that has warmed up runs slower.
  Verdict verdict{standing.choice, to_beat, to_beat};
  for (int round = 0; round < 2 && best != &standing; ++round) {
    const double standard = standing.seconds(long_run);
    verdict = {best->choice, best->seconds(long_run), standard};
    if (verdict.seconds >= margin * standard) return {standing.choice, standard, standard};
  }
  return verdict;
}

} // namespace afx::jit
