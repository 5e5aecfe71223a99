#pragma once

#include <afx/core/options.hpp>

#include <optional>

namespace afx::runtime {

/// The device that AFX_DEVICE names. It ranks below set_default_device(), which ranks below
/// Options::device.
std::optional<Device> environment_device();

/// 90 for an Options::warm of sm_90. Throws ValueError if it names no architecture.
int warmed_capability();

/// Whether work on this device is put together as for a GPU. A CPU that warms a GPU's cache does so
/// too, to meet the same kernels.
inline bool plans_for_gpu(Device device) {
  return device.is_cuda() || !detail::options().warm.empty();
}

} // namespace afx::runtime
