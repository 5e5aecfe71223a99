#include "graph/transfer.hpp"

#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/evaluate.hpp"
#include "runtime/context.hpp"
#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "runtime/memory/exchange.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/ops/run.hpp>

namespace afx {

using runtime::Lock;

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

void graph::download(const Value& x, void* destination) {
  const Lock lock;
  evaluate(x);
  if (x->size() == 0) return;
  const Value dense = x->layout().is_row_major() ? x : copy(x);
  evaluate(dense);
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
  std::vector<std::byte> staged(x->bytes());
  graph::download(x, staged.data());
  Value moved = graph::upload(x->type, x->shape, device, staged.data());
  const Lock lock;
  moved->checks = x->checks;
  return moved;
}

} // namespace afx
