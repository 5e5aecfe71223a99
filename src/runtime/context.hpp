#pragma once

#include "runtime/backend.hpp"
#include "runtime/pool.hpp"

#include <memory>

namespace afx::runtime {

/// A device that is in use.
struct Context {
  Context(Device device, std::unique_ptr<Backend> opened)
      : backend(std::move(opened)), pool(*backend, device) {}

  std::unique_ptr<Backend> backend;
  Pool pool;
};

/// Opens the device on first use. Throws DeviceError if it cannot be used.
Context& context(Device device);

/// Counted transfers. They let other threads in while they wait, so the caller must own the memory.
void upload(Device device, void* to, const void* from, int64_t bytes);
void download(Device device, void* to, const void* from, int64_t bytes);

} // namespace afx::runtime
