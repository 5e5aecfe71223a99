#pragma once

#include <afx/core/options.hpp>

#include <optional>

namespace afx::runtime {

/// The device that AFX_DEVICE names. It ranks below set_default_device(), which ranks below
/// Options::device.
std::optional<Device> environment_device();

} // namespace afx::runtime
