#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace bench::random {

/// Choices that are the same with every standard library. C++ leaves the order of a call's
/// arguments open, so no two arguments of one call may draw.
class Dice {
public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  int below(int limit) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(limit)); }
  bool one_in(int count) { return below(count) == 0; }
  template <class T> T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  template <class T> struct Weighted {
    int weight;
    T choice;
  };
  template <class T> T weighted(std::initializer_list<Weighted<T>> choices) {
    int total = 0;
    for (const auto& each : choices) total += each.weight;
    const Weighted<T>* chosen = choices.begin();
    for (int left = below(total); left >= chosen->weight; ++chosen) left -= chosen->weight;
    return chosen->choice;
  }

private:
  std::mt19937_64 engine_;
};

} // namespace bench::random
