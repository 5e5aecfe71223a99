#pragma once

#include "jit/advisor.hpp"
#include "jit/plan/schedule.hpp"
#include "jit/target.hpp"
#include "runtime/plan.hpp"

namespace afx::jit {

/// The arguments of a kernel that follow from sizes.
struct KernelSizes {
  struct Word {
    int position;
    SymInt value;
  };
  struct Pointer {
    SymInt byte;
    SymInt bytes_touched;
  };

  ir::BasicLaunch<SymInt> launch = {};
  std::vector<Word> words = {};
  std::vector<Word> divisors = {};    ///< Each becomes the prelude's Divisor for its value.
  std::vector<Pointer> pointers = {}; ///< The first of the step's.

  void bind(runtime::KernelStep& step, SizeValues value_of) const {
    bind_words(step, value_of);
    bind_pointers(step, value_of);
  }
  // A loop that only moves its slices needs only the second half.
  void bind_words(runtime::KernelStep& step, SizeValues value_of) const;
  void bind_pointers(runtime::KernelStep& step, SizeValues value_of) const;
};

struct ScheduledKernel {
  /// With the sizes of this evaluation. Its addresses name terms.
  runtime::KernelStep step;
  KernelSizes sizes;
  SymInt scratch_bytes;
};

/// Schedules a nest, and splits it into a kernel, which has no sizes, its source, and that kernel's
/// arguments.
ScheduledKernel schedule_kernel(Nest nest, const Target& target, LaunchShape wish = {});

/// The two halves of that, for a schedule that is chosen elsewhere.
ir::Kernel kernel_of(const Nest& nest, const ir::Schedule& schedule, const Target& target);
ScheduledKernel with_arguments(ir::Kernel kernel, const Nest& nest, const Mapping& mapping,
                               const Target& target);

} // namespace afx::jit
