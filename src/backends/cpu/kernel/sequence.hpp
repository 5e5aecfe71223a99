#pragma once

// A sequence S on the CPU. Its parts run one after another, and each spreads over the threads if it
// has several tasks.

#include "backends/cpu/kernel/schedule.hpp"
#include "prelude/sequence.hpp"

namespace afx::prelude {

/// Runs all the tasks of a kernel. It is the back end's own word of a sequence.
using Spread = void (*)(Entry entry, const void* words, i64 tasks, i64 units_each, i64 splits);

template <class K>
[[gnu::flatten, gnu::noinline]] void run_part(const void* words, i64 first, i64 last, i64 split) {
  typename K::Args args;
  __builtin_memcpy(&args, words, sizeof args);
  Schedule<K>::run(args, first, last, split);
}

struct Parts {
  const u64* words;
  Spread spread;

  /// So many parts of one kernel, from a word on.
  template <class K, int First, int Count> AFX_INLINE void run() const {
    for (int i = 0; i < Count; ++i) {
      const u64* const part = words + First + i * (sizeof(Part<K>) / sizeof(u64));
      PartShape shape;
      Geometry space;
      __builtin_memcpy(&shape, part, sizeof shape);
      __builtin_memcpy(&space, part + shape_words, sizeof space);
      if (shape.grid_x * space.splits == 1)
        run_part<K>(part + shape_words, 0, space.outer_units, 0);
      else spread(run_part<K>, part + shape_words, shape.grid_x, shape.block_x, space.splits);
    }
  }
  AFX_INLINE void wait() const {}
};

template <class S> AFX_INLINE void run_sequence(const u64* given) {
  SequenceHead head;
  __builtin_memcpy(&head, given, sizeof head);
  Parts parts{given + head_words, reinterpret_cast<Spread>(head.own)};
  if constexpr (!S::repeats) return S::run(parts);

  const LoopTable<S::words> table{head};
  u64 words[S::words];
  __builtin_memcpy(words, table.first(), sizeof words);
  parts.words = words;
  for (i64 iteration = 0; S::run(parts), iteration + 1 < head.iterations; ++iteration)
    for (i64 v = 0; v < head.varying; ++v) words[table.positions()[v]] = table.after(iteration)[v];
}

} // namespace afx::prelude

#define AFX_SEQUENCE(S)                                                                            \
  extern "C" void afx_kernel(const void* words, i64 /*first*/, i64 /*last*/, i64 /*split*/) {      \
    run_sequence<S>(static_cast<const u64*>(words));                                               \
  }
