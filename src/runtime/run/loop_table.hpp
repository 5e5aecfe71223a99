#pragma once

#include "runtime/plan.hpp"

namespace afx::runtime {

/// Gathers the arguments of a LoopKernel, an iteration at a time, and chooses its barrier.
class LoopTable {
public:
  struct Finished {
    ir::Launch launch;
    prelude::SequenceHead head;
    std::vector<std::uint64_t> contents; ///< For the device, in the order that the head gives.
  };

  /// `state` lists the given buffers that the loop changes.
  LoopTable(const Plan& plan, const DeviceProfile& device, std::span<const int> state);

  /// Enough, unless very many words vary.
  int64_t bytes_for(int iterations) const;
  /// Whether any further iteration is sure to fit in so many bytes.
  bool has_room(int64_t bytes) const;
  /// The plan must be bound to that iteration.
  void add_iteration(const Addresses& addresses, std::span<const Number> numbers);

  /// `memory` is where the contents will lie on the device.
  Finished finish(std::byte* memory) &&;

private:
  /// A pointer into a buffer that the loop writes to.
  struct Shared {
    const KernelStep* step;
    const KernelStep::Pointer* pointer;
  };

  void list_shared_pointers(std::span<const int> state);
  bool keeps_elements_apart() const;
  std::vector<int64_t> blocks_between_barriers() const;
  ir::Launch cheapest_launch() const;

  const Plan& plan_;
  const DeviceProfile& device_;
  const ir::Sequence& sequence_;
  std::vector<int> starts_;
  int words_;
  int iterations_ = 0;
  std::vector<std::uint64_t> rows_; ///< All the words of each iteration.
  std::vector<std::uint64_t> changed_bits_;

  std::vector<Shared> shared_;
  bool needs_barrier_;
};

/// As in ", with a grid barrier"; empty for a CPU.
std::string barrier_text(const ir::Launch& launch);

} // namespace afx::runtime
