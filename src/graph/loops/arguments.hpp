#pragma once

#include "graph/capture.hpp"
#include "graph/loops/body.hpp"

namespace afx::graph {

/// The sizes and numbers that each iteration of a loop would have in its trace. Only the first is
/// captured; for the others, each field that changes is written to its argument.
class LoopArguments {
public:
  LoopArguments(const RolledLoop& loop, const Iteration& first, const Capture& capture);

  /// Moves on to the next iteration. False if its trace would have another key.
  bool try_apply(std::span<const IterationLog::Change> changes);

  /// As jit::Trace::sizes().
  std::span<const int64_t> sizes() const { return {sizes_.data(), sizes_.size()}; }
  std::span<const Number> numbers() const { return numbers_; }
  /// The positions of the sizes that may change.
  const std::vector<int>& varying_sizes() const { return varying_sizes_; }

private:
  void locate_fields(const LoopBody::Operation& operation, const jit::Trace& trace, int entry,
                     jit::Trace::Positions first);
  void list_varying(const IterationLog& log, const jit::Trace& trace);

  const LoopBody& body_;
  std::vector<int64_t> fields_;
  /// For each field, its place among the sizes or among the words of the numbers. It has none if
  /// the key depends on its value.
  std::vector<int> positions_;
  std::vector<int> extent_fields_; ///< Those that share their argument with one that varies.
  std::vector<int> varying_sizes_;
  jit::Trace::Sizes sizes_;
  std::vector<Number> numbers_;
};

} // namespace afx::graph
