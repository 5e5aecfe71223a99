#include "runtime/context.hpp"

#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "runtime/options.hpp"
#include "support/float_mode.hpp"

#include <afx/ops/run.hpp>

#include <algorithm>
#include <optional>

namespace afx {
namespace {

struct Registry {
  std::vector<std::unique_ptr<runtime::Context>> contexts;
  std::optional<Device> chosen;
  std::optional<Device> best;
  int imitated_gpu = 0;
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

Device best_device(int turn = 0) {
  for (int i = 0; i < gpus_to_probe(); ++i)
    if (const Device gpu = Device::cuda((turn + i) % gpus_to_probe()); probe(gpu).available)
      return gpu;
  return Device::cpu();
}

} // namespace

std::span<std::byte> runtime::Context::ready_library() {
  Library& library = backend->library();
  const std::span<std::byte> workspace = memory.standing_workspace(library.workspace_bytes());
  library.use_workspace(workspace);
  return workspace;
}

void runtime::Context::finish() {
  memory.streams().join();
  backend->synchronize();
}

runtime::Context& runtime::context(Device device) {
  const Lock lock;
  auto& contexts = registry().contexts;
  for (const auto& known : contexts)
    if (known->device == device) return *known;
  const DefaultFloatMode mode; // A driver may compute, and its threads inherit the mode.
  auto backend = device.is_cpu() ? open_cpu() : open_cuda(device.index(), registry().imitated_gpu);
  if (device.is_cuda()) close_early_at_exit();
  return *contexts.emplace_back(std::make_unique<Context>(device, std::move(backend)));
}

runtime::DeviceProfile runtime::planned_profile(Device device) {
  return detail::options().warm.empty() ? context(device).backend->profile()
                                        : nominal_gpu(warmed_capability());
}

void runtime::imitate_gpu(int capability) {
  const Lock lock;
  registry().imitated_gpu = capability;
}

std::vector<runtime::Context*> runtime::open_contexts() {
  const Lock lock;
  std::vector<Context*> all;
  for (const auto& known : registry().contexts) all.push_back(known.get());
  return all;
}

Device runtime::adopt(std::unique_ptr<Backend> backend) {
  const Lock lock;
  auto& contexts = registry().contexts;
  const Device device = detail::numbered_cpu(count_of(contexts) + 1);
  contexts.push_back(std::make_unique<Context>(device, std::move(backend)));
  return device;
}

std::vector<DeviceInfo> devices() {
  const runtime::Lock lock;
  std::vector<DeviceInfo> found{probe(Device::cpu())};
  for (int index = 0; index < gpus_to_probe(); ++index) found.push_back(probe(Device::cuda(index)));
  return found;
}

void runtime::prefer_gpu(int turn) {
  const Lock lock;
  if (!registry().best && !registry().chosen && !environment_device())
    registry().best = best_device(turn);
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
    runtime::Context& context = *registry().contexts[i];
    context.memory.streams().join();
    const runtime::Unlock unlock;
    context.backend->synchronize();
  }
}

MemoryUse memory_use(Device device) {
  const runtime::Lock lock;
  return runtime::context(device).memory.use();
}

void trim_memory() {
  const runtime::Lock lock;
  for (runtime::Context* context : runtime::open_contexts()) context->memory.trim();
  synchronize(); // A GPU's driver lets go only then.
}

} // namespace afx
