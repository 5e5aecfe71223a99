#include "jit/fuse/nest.hpp"

#include <cstdlib>
#include <utility>

namespace afx::jit {

using Role = ir::Operand::Role;

int64_t Nest::points_in(int scope) const {
  int64_t points = 1;
  for (const Loop& loop : loops)
    if (loop.scope == scope) points *= loop.extent;
  return points;
}

int64_t Nest::reach(const Access& access) const {
  int64_t points = 1;
  for (int loop = 0; loop < count_of(loops); ++loop)
    if (access.strides[loop] != 0) points *= loops[loop].extent;
  return points;
}

const Nest::Access* Nest::dominant() const {
  const auto weight = [&](const Access& access) {
    return std::pair(reach(access), access.role == Role::output);
  };
  const Access* best = nullptr;
  for (const Access& access : accesses)
    if (access.role != Role::index && (best == nullptr || weight(access) > weight(*best)))
      best = &access;
  return best;
}

int Nest::fastest_loop(const Access& access) const {
  int best = -1;
  for (int loop = 0; loop < count_of(loops); ++loop) {
    if (access.strides[loop] == 0 || loops[loop].scope >= ir::first_serial_scope) continue;
    if (best < 0 || std::abs(access.strides[loop]) <= std::abs(access.strides[best])) best = loop;
  }
  return best;
}

} // namespace afx::jit
