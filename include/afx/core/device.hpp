#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace afx {

class Device;

namespace detail {
constexpr Device numbered_cpu(int index);
} // namespace detail

/// Where an array lives and its work runs.
class Device {
public:
  static constexpr Device cpu() { return {false, 0}; }
  static constexpr Device cuda(int index = 0) { return {true, index}; }

  constexpr bool is_cpu() const { return !cuda_; }
  constexpr bool is_cuda() const { return cuda_; }
  constexpr int index() const { return index_; }

  friend constexpr bool operator==(Device, Device) = default;
  /// As AFX_DEVICE spells it: `cpu`, `cuda:0`.
  friend std::ostream& operator<<(std::ostream& out, Device device);

private:
  friend constexpr Device detail::numbered_cpu(int index);
  constexpr Device(bool cuda, int index) : cuda_(cuda), index_(index) {}

  bool cuda_;
  int index_;
};

constexpr Device detail::numbered_cpu(int index) { return {false, index}; }

struct DeviceInfo {
  Device device;
  bool available;
  /// What the device is or, where it is not available, why.
  std::string description;

  friend std::ostream& operator<<(std::ostream& out, const DeviceInfo& info);
};

/// The CPU, then each GPU. Without a usable GPU, one unavailable entry gives the reason.
std::vector<DeviceInfo> devices();

/// Where new arrays are made: a GPU if one works, else the CPU, unless the options say otherwise.
Device default_device();

/// Sets the default for the whole process. Throws DeviceError if the device cannot be used.
void set_default_device(Device device);

} // namespace afx
