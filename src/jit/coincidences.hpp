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
    const auto all = [](const auto& pairs, const auto& key) {
      return std::ranges::all_of(
          pairs, [&](const auto& pair) { return key(pair.first) == key(pair.second); });
    };
    return all(numbers, [&](int number) { return trace.numbers()[number].bits; }) &&
           all(addresses,
               [&](int entry) {
                 return std::pair(trace[entry].place.storage, trace[entry].place.byte);
               }) &&
           all(offsets, value_of);
  }
};

} // namespace afx::jit
