#pragma once

#include "runtime/plan.hpp"

namespace afx::runtime {

/// Finds the cheapest barrier that the dependences of a LoopKernel allow.
class BarrierChoice {
public:
  /// `state` lists the given buffers that the loop changes.
  BarrierChoice(const Plan& plan, const DeviceProfile& device, std::span<const int> state);

  /// Looks at the iteration that the plan is bound to.
  void add_iteration() { needs_barrier_ = needs_barrier_ || !keeps_elements_apart(); }
  /// The arguments are the words of the first iteration and of the last.
  ir::Launch launch(std::span<const std::uint64_t> first,
                    std::span<const std::uint64_t> last) const;

private:
  /// A pointer into a buffer that the loop writes to.
  struct Shared {
    const KernelStep* step;
    const KernelStep::Pointer* pointer;
  };

  void list_shared_pointers(const Plan& plan, std::span<const int> state);
  bool keeps_elements_apart() const;

  const DeviceProfile& device_;
  const ir::Sequence& sequence_;
  std::vector<Shared> shared_;
  std::uint64_t length_ = 0; ///< Of the first part's loop, in the first iteration.
  bool needs_barrier_;
};

/// As in ", with a grid barrier"; empty for a CPU.
std::string barrier_text(const ir::Launch& launch);

} // namespace afx::runtime
