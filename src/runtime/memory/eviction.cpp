#include "runtime/memory/eviction.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

namespace afx::runtime {
namespace {

using Candidates = std::vector<Candidate>;
using Positions = std::vector<int>;

/// Ties go to the least recently used.
template <class Key> Positions ranked(const Candidates& candidates, Key key) {
  Positions order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](int i) {
    return std::tuple(key(candidates[i]), candidates[i].history.last, i);
  };
  std::sort(order.begin(), order.end(), [&](int a, int b) { return rank(a) < rank(b); });
  return order;
}

/// The first that are enough, less those that the later ones make unnecessary.
Positions enough(Positions order, const Candidates& candidates, int64_t bytes) {
  auto end = order.begin();
  while (end != order.end() && bytes > 0) bytes -= candidates[*end++].bytes;
  Positions needed;
  for (auto it = std::make_reverse_iterator(end); it != order.rend(); ++it) {
    if (bytes + candidates[*it].bytes <= 0) bytes += candidates[*it].bytes;
    else needed.push_back(*it);
  }
  return needed;
}

/// Takes the largest that are still too small, and keeps the best way to finish with one more.
Positions fewest_bytes(const Candidates& candidates, int64_t bytes) {
  Positions taken;
  int64_t least_excess = INT64_MAX;
  std::size_t best_count = 0;
  int best_last = -1;
  for (const int i : ranked(candidates, [](const Candidate& c) { return -c.bytes; })) {
    const int64_t excess = candidates[i].bytes - bytes;
    if (excess < 0) {
      taken.push_back(i);
      bytes = -excess;
    } else if (excess < least_excess) {
      least_excess = excess;
      best_count = taken.size();
      best_last = i;
    }
  }
  if (best_last < 0) return taken;
  taken.resize(best_count);
  taken.push_back(best_last);
  return taken;
}

/// The neighbours that have enough bytes within the shortest range of addresses.
Positions neighbours(const Candidates& candidates, int64_t bytes) {
  const auto address = [](const Candidate& c) { return std::bit_cast<int64_t>(c.address); };
  const Positions order = ranked(candidates, address);
  std::pair best(order.begin(), order.end());
  int64_t shortest = INT64_MAX;
  int64_t total = 0;
  for (auto first = order.begin(), last = first; last != order.end(); ++last) {
    const Candidate& end = candidates[*last];
    for (total += end.bytes; total >= bytes; total -= candidates[*first++].bytes) {
      const int64_t range = address(end) + end.bytes - address(candidates[*first]);
      if (range < shortest) best = {first, last + 1};
      shortest = std::min(shortest, range);
    }
  }
  return {best.first, best.second};
}

} // namespace

void Forecast::note_use(History& history, const void* plan, int operand) {
  if (history.last == now_ && history.site >= 0) return;
  if (history.site >= 0) gaps_[history.site] = now_ - history.last;
  history.site =
      static_cast<int>((std::bit_cast<std::uintptr_t>(plan) * 31 + operand) % gaps_.size());
  history.last = now_;
  ++history.count;
}

int64_t Forecast::next_use(const History& history) const {
  if (history.due >= now_) return history.due;
  const int64_t gap = history.site >= 0 ? gaps_[history.site] : 0;
  if (gap == 0) return INT64_MAX;
  // One that is overdue will stay away about as long again.
  return history.last + gap >= now_ ? history.last + gap : 2 * now_ - history.last;
}

std::vector<int> choose_victims(Eviction policy, const std::vector<Candidate>& candidates,
                                int64_t bytes, const Forecast& forecast) {
  const auto least = [&](auto key) {
    return enough(ranked(candidates, [&](const Candidate& c) { return key(c.history); }),
                  candidates, bytes);
  };
  switch (policy) {
  case Eviction::lru: return least([](const History& h) { return h.last; });
  case Eviction::mru: return least([](const History& h) { return -h.last; });
  case Eviction::lfu: return least([](const History& h) { return h.count; });
  case Eviction::fewest_bytes: return fewest_bytes(candidates, bytes);
  case Eviction::address: return neighbours(candidates, bytes);
  default: return least([&](const History& h) { return -forecast.next_use(h); });
  }
}

} // namespace afx::runtime
