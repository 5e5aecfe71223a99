#include "runtime/context.hpp"

#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "runtime/options.hpp"

#include <afx/ops/run.hpp>

#include <algorithm>
#include <optional>

namespace afx {
namespace {

struct Registry {
  std::vector<std::pair<Device, std::unique_ptr<runtime::Context>>> contexts;
  std::optional<Device> chosen;
  std::optional<Device> best;
};

Registry& registry() { return runtime::immortal<Registry>(); }

DeviceInfo probe(Device device) {
  try {
    return {device, true, runtime::context(device).backend->description()};
  } catch (const DeviceError& error) {
    return {device, false, error.what()};
  }
}

int gpus_to_probe() {
  try {
    return runtime::cuda_device_count();
  } catch (const DeviceError&) {
    return 1; // Probing it gives the reason.
  }
}

Device best_device() {
  for (int index = 0; index < gpus_to_probe(); ++index)
    if (probe(Device::cuda(index)).available) return Device::cuda(index);
  return Device::cpu();
}

} // namespace

runtime::Context& runtime::context(Device device) {
  const Lock lock;
  auto& contexts = registry().contexts;
  for (auto& [known, context] : contexts)
    if (known == device) return *context;
  auto backend = device.is_cpu() ? open_cpu() : open_cuda(device.index());
  return *contexts.emplace_back(device, std::make_unique<Context>(device, std::move(backend)))
              .second;
}

void runtime::upload(Device device, void* to, const void* from, int64_t bytes) {
  const Lock lock;
  Backend& backend = *context(device).backend;
  counters().bytes_to_device += bytes;
  const Unlock unlock;
  backend.upload(to, from, bytes);
}

void runtime::download(Device device, void* to, const void* from, int64_t bytes) {
  const Lock lock;
  Backend& backend = *context(device).backend;
  counters().bytes_to_host += bytes;
  ++counters().waits;
  const Unlock unlock;
  backend.download(to, from, bytes);
}

std::vector<DeviceInfo> devices() {
  const runtime::Lock lock;
  std::vector<DeviceInfo> found{probe(Device::cpu())};
  for (int index = 0; index < gpus_to_probe(); ++index) found.push_back(probe(Device::cuda(index)));
  return found;
}

Device default_device() {
  const runtime::Lock lock;
  std::optional<Device> asked = detail::options().device;
  if (!asked) asked = registry().chosen ? registry().chosen : runtime::environment_device();
  if (asked) {
    runtime::context(*asked);
    return *asked;
  }
  if (!registry().best) registry().best = best_device();
  return *registry().best;
}

void set_default_device(Device device) {
  const runtime::Lock lock;
  runtime::context(device);
  registry().chosen = device;
}

void synchronize() {
  const runtime::Lock lock;
  ++runtime::counters().waits;
  for (std::size_t i = 0; i < registry().contexts.size(); ++i) {
    runtime::Backend& backend = *registry().contexts[i].second->backend;
    const runtime::Unlock unlock;
    backend.synchronize();
  }
}

} // namespace afx
