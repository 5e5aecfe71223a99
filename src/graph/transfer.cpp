#include "graph/transfer.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/evaluate.hpp"
#include "graph/split.hpp"
#include "runtime/context.hpp"
#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "runtime/memory/exchange.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/ops/run.hpp>

namespace afx {

using runtime::Lock;

namespace {

graph::Value stored_densely(const graph::Value& x) {
  graph::evaluate(x);
  graph::Value dense = x->layout().is_row_major() ? x : graph::copy(x);
  graph::evaluate(dense);
  return dense;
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
  if (x->size() > 0) runtime::upload(runtime::context(device), *x->place().storage, data);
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

void detail::read(const char* operation, const Value& x, void* destination, std::int64_t count) {
  if (x->size() != count)
    fail<ShapeError>("{}: shape {} has {} elements, not {}", operation, text(x->shape), x->size(),
                     count);
  verify(x);
  graph::download(x, destination);
}

void graph::download_items(const SmallVector<Value>& items, std::span<Number> numbers) {
  constexpr int64_t room = sizeof(Number::bits);
  const Lock lock;
  evaluate({items.data(), items.size()});
  runtime::Context& context = runtime::context(items[0]->device);
  runtime::Streams& streams = context.memory.streams();
  runtime::Storage together(context.memory, room * count_of(items));
  context.memory.fetch(together);
  streams.await(runtime::Stream::work, together.device.uses);
  for (int i = 0; i < count_of(items); ++i) {
    const runtime::Place item = items[i]->place();
    streams.await(runtime::Stream::work, item.storage->block().uses);
    streams.link().transfer(runtime::Stream::work,
                            {together.device.data() + room * i, item.address(), items[i]->bytes()});
    streams.stamp(runtime::Stream::work, item.storage->block().uses);
  }
  runtime::counters().copies += count_of(items);

  SmallVector<decltype(Number::bits)> words(items.size());
  runtime::download(context, words.data(), {&together}, together.bytes);
  for (std::size_t i = 0; i < items.size(); ++i) numbers[i] = number_at(&words[i], items[i]->type);
}

void detail::read_items(std::span<const Value> values, std::span<Number> numbers) {
  for (const Value& x : values) {
    graph::require_same_device("items", values[0]->device, x->device);
    if (x->size() != 1)
      fail<ShapeError>("items: shape {} has {} elements, not 1", text(x->shape), x->size());
  }
  const Lock lock;
  graph::SmallVector<Value> items(values.begin(), values.end());
  graph::evaluate(values);
  const auto checks = graph::open_checks(values);
  for (const auto& check : checks) items.push_back(check->status);

  graph::SmallVector<Number> read(items.size());
  graph::download_items(items, {read.data(), read.size()});
  for (std::size_t i = 0; i < checks.size(); ++i) checks[i]->settle(read[values.size() + i]);
  for (const Value& x : values) verify(x);
  std::copy_n(read.begin(), values.size(), numbers.begin());
}

detail::Value detail::moved_to(Value x, Device device) {
  if (x->device == device) return x;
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
