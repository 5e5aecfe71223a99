#pragma once

#include "runtime/backend.hpp"
#include "runtime/memory/manager.hpp"
#include "runtime/status_words.hpp"

#include <memory>
#include <vector>

namespace afx::runtime {

/// A device that is in use.
struct Context {
  Context(Device place, std::unique_ptr<Backend> opened)
      : device(place), backend(std::move(opened)), memory(*backend, place) {}

  /// Loads the library and gives it its workspace, which it returns.
  std::span<std::byte> ready_library();
  /// Waits for every stream, and keeps the Lock.
  void finish();

  const Device device;
  const std::unique_ptr<Backend> backend;
  Memory memory;
  StatusWords status_words{*backend, memory};
};

/// Opens the device on first use. Throws DeviceError if it cannot be used.
Context& context(Device device);
std::vector<Context*> open_contexts();

/// That of the device or, while a GPU's cache is being warmed, that of that GPU.
DeviceProfile planned_profile(Device device);

/// Where nothing has chosen a default device yet, takes the GPU whose turn this is, if there is
/// any.
void prefer_gpu(int turn);

/// GPUs that are opened from now on run the code of an older compute capability, such as 75.
void imitate_gpu(int capability);

/// Makes a device of a back end that runs the CPU's kernels, such as a simulation of a GPU.
Device adopt(std::unique_ptr<Backend> backend);

} // namespace afx::runtime
