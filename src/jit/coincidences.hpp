#pragma once

#include "jit/trace.hpp"

#include <algorithm>

namespace afx::jit {

/// Things that are equal in one evaluation, but need not be in the next with its key. A plan that
/// has merged terms because of them is right only while they stay equal.
struct Coincidences {
  std::vector<std::pair<int, int>> numbers;
  std::vector<std::pair<int, int>> addresses; ///< Of entries.
  std::vector<std::pair<SymInt, SymInt>> offsets;

  bool hold_in(const Trace& trace, SizeValues value_of) const {
    return hold_for(trace.numbers(), value_of) && all(addresses, [&](int entry) {
             return std::pair(trace[entry].place.storage, trace[entry].place.byte);
           });
  }
  /// Likewise, if the arrays are known to be the same.
  bool hold_for(std::span<const Number> given, SizeValues value_of) const {
    return all(numbers, [&](int number) { return given[number].bits; }) && all(offsets, value_of);
  }

private:
  static bool all(const auto& pairs, const auto& key) {
    return std::ranges::all_of(
        pairs, [&](const auto& pair) { return key(pair.first) == key(pair.second); });
  }
};

} // namespace afx::jit
