#include "graph/transfer.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/evaluate.hpp"
#include "graph/observe.hpp"
#include "graph/split.hpp"
#include "runtime/context.hpp"
#include "runtime/lock.hpp"
#include "runtime/memory/exchange.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/ops/run.hpp>

namespace afx {

using runtime::Lock;

namespace {

graph::Value stored_densely(const graph::Value& x) {
  graph::note_exit(x, graph::Exit::read);
  const graph::Unobserved pause;
  graph::evaluate(x);
  graph::Value dense = x->layout().is_row_major() ? x : graph::copy(x);
  graph::evaluate(dense);
  return dense;
}

/// A short list of integers may be used as indices, and then needs no check on the device.
void note_bounds(detail::Node& node, const void* data) {
  constexpr int64_t most_elements = 1024;
  if (node.size() > most_elements || (node.type != DType::int32 && node.type != DType::int64))
    return;
  const auto bounds = [&]<class T>(const T* elements) {
    const auto [least, greatest] = std::ranges::minmax(std::span(elements, node.size()));
    return std::pair<int64_t, int64_t>(least, greatest);
  };
  node.note().bounds = node.type == DType::int32 ? bounds(static_cast<const std::int32_t*>(data))
                                                 : bounds(static_cast<const int64_t*>(data));
}

/// Calls `visitor` on the bytes of a dense array, without the Lock, if the host can reach them.
template <class Visitor> bool try_in_place(const graph::Value& x, const Visitor& visitor) {
  if (x->size() == 0) {
    visitor({});
    return true;
  }
  const std::shared_ptr<graph::Buffer> held = x->stored().buffer;
  if (x->device != Device::cpu() && held->storage.device) return false;
  runtime::Streams& streams = runtime::context(x->device).memory.streams();
  runtime::Hold hold(streams);
  hold.add(held->storage);
  streams.finish(held->storage.block().uses);
  const std::span bytes(x->place().address(), x->bytes());
  const runtime::Unlock unlock;
  visitor(bytes);
  return true;
}

/// The same for a buffer on the host.
template <class Visitor> void with_staging(int64_t bytes, const Visitor& visitor) {
  const runtime::Unlock unlock;
  const std::unique_ptr<std::byte[]> memory(new (std::nothrow) std::byte[bytes]);
  if (!memory) fail<OutOfMemory>("there is no room for {} on the host", bytes_text(bytes));
  visitor(std::span(memory.get(), bytes));
}

} // namespace

graph::Value graph::allocate(DType type, const Shape& shape, Device device) {
  const Lock lock;
  compact_buffers();
  runtime::Memory& memory = runtime::context(device).memory;
  auto buffer = make_buffer(memory, shape.elements() * size_of(type));
  if (!memory.try_fetch(buffer->storage) && shape.elements() > 0) memory.evict(buffer->storage);
  return make_stored(type, device, std::move(buffer), Layout::row_major(shape));
}

graph::Value graph::upload(DType type, const Shape& shape, Device device, const void* data) {
  const Lock lock;
  Value x = allocate(type, shape, device);
  if (x->size() == 0) return x;
  runtime::upload(runtime::context(device), *x->place().storage, data);
  note_bounds(*x, data);
  return x;
}

graph::Value graph::produce(DType type, const Shape& shape, Device device,
                            const std::function<void(std::span<std::byte>)>& fill) {
  const Lock lock;
  Value x = allocate(type, shape, device);
  if (try_in_place(x, fill)) return x;
  with_staging(x->bytes(), [&](std::span<std::byte> bytes) {
    fill(bytes);
    const Lock again;
    runtime::upload(runtime::context(device), *x->place().storage, bytes.data());
  });
  return x;
}

void graph::inspect(const Value& x, const std::function<void(std::span<const std::byte>)>& use) {
  const Lock lock;
  const Value dense = stored_densely(x);
  if (try_in_place(dense, use)) return;
  with_staging(x->bytes(), [&](std::span<std::byte> bytes) {
    download(dense, bytes.data());
    use(bytes);
  });
}

void graph::download(const Value& x, void* destination) {
  const Lock lock;
  const Value dense = stored_densely(x);
  if (x->size() == 0) return;
  // Another thread may move the value during the wait. It will not write to a buffer that is held.
  const std::shared_ptr<Buffer> held = dense->stored().buffer;
  runtime::download(runtime::context(x->device), destination, dense->place(), x->bytes());
}

detail::Value detail::moved_to(Value x, Device device) {
  if (x->device == device) return x;
  if (graph::is_observed(x))
    return graph::observe(whole::Transfer(), {x}, [&] { return moved_to(x, device); });
  runtime::context(device);
  if (const graph::Split* split = graph::split_of(x))
    return graph::make_split(moved_to(x->inputs[0], device), *split);
  Value moved;
  if (device == Device::cpu())
    moved = graph::produce(x->type, x->shape, device,
                           [&](std::span<std::byte> bytes) { graph::download(x, bytes.data()); });
  else
    graph::inspect(x, [&](std::span<const std::byte> bytes) {
      moved = graph::upload(x->type, x->shape, device, bytes.data());
    });
  const Lock lock;
  moved->checks = x->checks;
  return moved;
}

} // namespace afx
