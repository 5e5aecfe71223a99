#pragma once

#include "runtime/run/barrier.hpp"

namespace afx::runtime {

/// Gathers the arguments of a LoopKernel, an iteration at a time.
class LoopTable {
public:
  struct Finished {
    ir::Launch launch;
    prelude::SequenceHead head;
    std::vector<std::uint64_t> contents; ///< For the device, in the order that the head gives.
  };

  /// `state` lists the given buffers that the loop changes.
  LoopTable(const Plan& plan, const DeviceProfile& device, std::span<const int> state);

  /// The plan must be bound to that iteration.
  void add_iteration(const Addresses& addresses, std::span<const Number> numbers);
  int64_t bytes() const;

  /// `memory` is where the contents will lie on the device.
  Finished finish(std::byte* memory) const;

private:
  /// A step, and where its words start among the loop's.
  struct Source {
    const KernelStep* step;
    int start;
    std::vector<std::uint64_t> sizes = {}; ///< Its own words, as they last were.
  };
  struct Change {
    int position;
    std::uint64_t value;
  };

  [[gnu::always_inline]] void set(int position, std::uint64_t value) {
    if (words_[position] == value) return;
    words_[position] = value;
    if (ends_.empty()) return;
    changes_.push_back({position, value});
    if (std::exchange(varies_[position], 1) == 0) varying_.push_back(position);
  }
  void set_sizes(Source& source);

  const DeviceProfile& device_;
  const ir::Sequence& sequence_;
  std::vector<int> starts_;
  std::vector<Source> sources_;
  std::vector<std::uint64_t> first_; ///< The words of the first iteration.
  std::vector<std::uint64_t> words_; ///< Those of the latest.
  std::vector<Change> changes_;
  std::vector<std::size_t> ends_; ///< Of each iteration's changes.
  std::vector<char> varies_;
  std::vector<int> varying_;
  BarrierChoice barrier_;
};

} // namespace afx::runtime
