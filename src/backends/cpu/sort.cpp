#include "backends/cpu/sort.hpp"

#include "backends/cpu/thread_pool.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace afx::cpu {
namespace {

constexpr int64_t keys_per_task = 16 * kibibyte;

/// An Item is a key, or a key joined with its position. Those are all different, so any sort of
/// them is stable.
template <class Key, class Item> struct Sorter {
  static constexpr bool has_origins = sizeof(Item) > sizeof(Key);
  static constexpr int origin_bits = has_origins ? 32 : 0;

  Key* keys;
  std::int32_t* origins;
  int64_t length;
  int64_t lines;
  std::size_t key_bytes; ///< The others are 0. They are even in number.

  void sort_part(Item* items, Item* spare, int64_t first, int64_t count) const {
    for (int64_t i = 0; i < count; ++i)
      items[i] = Item{keys[first + i]} << origin_bits | Item(has_origins ? first % length + i : 0);
    if (key_bytes <= 4 && count >= 256) sort_by_bytes(items, spare, count);
    else boost::sort::pdqsort_branchless(items, items + count);
  }

  /// Stable, so only the key's bytes count. The result is in `items`.
  void sort_by_bytes(Item* items, Item* spare, int64_t count) const {
    const auto byte_of = [](Item item, std::size_t byte) {
      return static_cast<std::uint8_t>(item >> (origin_bits + 8 * byte));
    };
    std::array<std::array<std::uint32_t, 256>, sizeof(Key)> places{};
    for (const Item item : std::span(items, count))
      for (std::size_t byte = 0; byte < sizeof(Key); ++byte) ++places[byte][byte_of(item, byte)];
    for (std::size_t byte = 0; byte < key_bytes; ++byte) {
      auto& next = places[byte];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
      for (const Item item : std::span(items, count)) spare[next[byte_of(item, byte)]++] = item;
      std::swap(items, spare);
    }
  }

  void unpack(const Item* items, int64_t first, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      keys[first + i] = static_cast<Key>(items[i] >> origin_bits);
      if constexpr (has_origins) origins[first + i] = static_cast<std::int32_t>(items[i]);
    }
  }

  /// How many of the first `count` items of a merge come from its left half.
  static int64_t taken_from_left(std::span<const Item> left, std::span<const Item> right,
                                 int64_t count) {
    int64_t low = std::max<int64_t>(count - std::ssize(right), 0);
    for (int64_t high = std::min<int64_t>(count, std::ssize(left)); low < high;) {
      const int64_t middle = std::midpoint(low, high);
      if (left[middle] <= right[count - middle - 1]) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /// Each thread sorts a part of the line, and the parts are merged in pairs. In each round a
  /// thread makes one part of the output.
  void sort_together(int64_t first, Item* items, Item* spare) const {
    const int64_t share = std::max(ceil_div(length, thread_count()), keys_per_task);
    const auto for_each_part = [&](auto work) {
      parallel_for(ceil_div(length, share), [&](int64_t part) {
        work(part * share, std::min(share, length - part * share));
      });
    };
    for_each_part([&](int64_t start, int64_t count) {
      sort_part(items + start, spare + start, first + start, count);
    });
    for (int64_t run = share; run < length; run *= 2) {
      for_each_part([&](int64_t start, int64_t count) {
        const int64_t skipped = start % (2 * run);
        const std::span<const Item> pair(items + start - skipped,
                                         std::min(2 * run, length - start + skipped));
        const auto left = pair.first(std::min<std::size_t>(run, pair.size()));
        const auto right = pair.subspan(left.size());
        const int64_t from = taken_from_left(left, right, skipped);
        const int64_t to = taken_from_left(left, right, skipped + count);
        std::merge(left.begin() + from, left.begin() + to, right.begin() + (skipped - from),
                   right.begin() + (skipped + count - to), spare + start);
      });
      std::swap(items, spare);
    }
    for_each_part(
        [&](int64_t start, int64_t count) { unpack(items + start, first + start, count); });
  }

  void run(runtime::Workspace& workspace) const {
    const auto reserve = [&](int64_t count) {
      return static_cast<Item*>(workspace.reserve(count * int64_t{sizeof(Item)}));
    };
    if (lines < thread_count() && length > keys_per_task) {
      Item* const items = reserve(2 * length);
      for (int64_t line = 0; line < lines; ++line)
        sort_together(line * length, items, items + length);
      return;
    }
    const int64_t tasks =
        std::min({lines, ceil_div(lines * length, keys_per_task), int64_t{thread_count()}});
    Item* const items = reserve(2 * tasks * length);
    parallel_for(tasks, [&](int64_t task) {
      for (int64_t line = lines * task / tasks; line < lines * (task + 1) / tasks; ++line) {
        sort_part(items + task * length, items + (tasks + task) * length, line * length, length);
        unpack(items + task * length, line * length, length);
      }
    });
  }
};

} // namespace

void sort(const ir::Solver& call, void* keys, std::int32_t* origins,
          runtime::Workspace& workspace) {
  const auto run = [&]<class Key, class Pair>(Key /*type*/, Pair /*type*/) {
    auto* const first = static_cast<Key*>(keys);
    const std::size_t bytes = call.key_bits > 0 ? 2 * ceil_div(call.key_bits, 16) : sizeof(Key);
    if (origins == nullptr) Sorter<Key, Key>{first, origins, call.m, call.n, bytes}.run(workspace);
    else Sorter<Key, Pair>{first, origins, call.m, call.n, bytes}.run(workspace);
  };
  if (call.type == DType::uint32) run(std::uint32_t{}, std::uint64_t{});
  else run(std::uint64_t{}, __uint128_t{});
}

} // namespace afx::cpu
