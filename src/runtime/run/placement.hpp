#pragma once

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

namespace afx::runtime {

/// Puts all the buffers of a plan on the device, and keeps them there while it lives.
class Placement {
public:
  /// `places` is as for execute_whole(), and may go on with further arrays. `own_bytes` has the
  /// sizes of the plan's own buffers.
  Placement(const Plan& plan, std::span<const int64_t> own_bytes, Context& context,
            const Places& places);

  Addresses addresses;
  std::span<std::byte> workspace; ///< The library's, if the plan calls that.

private:
  Hold hold_;
  Blocks temporaries_;
};

} // namespace afx::runtime
