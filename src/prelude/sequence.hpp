#pragma once

// The arguments of a sequence: several kernels, its parts, that run in one launch. Its words are a
// SequenceHead, and then a Part for each. Those of a loop are only the head, and the rest are in
// its table.

#include "prelude/space.hpp"

namespace afx::prelude {

/// What a GPU's threads wait for between dependent parts of a loop.
enum class Barrier : i64 {
  none,    ///< Nothing: each thread reads only what it has written itself.
  block,   ///< The rest of the only block.
  cluster, ///< The rest of the only cluster of blocks.
  grid     ///< All the blocks, which are launched so that they run together.
};

struct SequenceHead {
  /// For a loop: a zeroed counter for its barriers; the words of its first iteration; the positions
  /// of the words that vary; and then the values of those in each later iteration.
  u64* table;
  void* own; ///< The back end's, like a kernel's `tickets`.
  i64 iterations;
  i64 varying;
  Barrier barrier;
  /// A bit for each phase, which is the parts between two waits, that the first block runs alone.
  /// From one of those to the next, it need not wait for the others.
  u64 solo_phases;
};

/// How a part would be launched by itself.
struct PartShape {
  i64 grid_x;
  i64 block_x;
  i64 block_y;
};

template <class K> struct Part : PartShape {
  typename K::Args args;
};

constexpr int head_words = sizeof(SequenceHead) / sizeof(u64);
constexpr int shape_words = sizeof(PartShape) / sizeof(u64);

/// The table of a loop whose parts have so many words in all.
template <int Words> struct LoopTable {
  const SequenceHead& head;

  AFX_INLINE const u64* first() const { return head.table + 1; }
  AFX_INLINE const u64* positions() const { return first() + Words; }
  /// What changes once this iteration has run.
  AFX_INLINE const u64* after(i64 iteration) const {
    return positions() + (iteration + 1) * head.varying;
  }
};

} // namespace afx::prelude
