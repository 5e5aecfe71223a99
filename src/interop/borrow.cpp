// Arrays over the program's memory.

#include "graph/node.hpp"
#include "runtime/context.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <afx/interop/borrow.hpp>

#include <bit>
#include <thread>

namespace afx::detail {

struct Debt {
  std::shared_ptr<graph::Buffer> buffer;
  runtime::Context& context;
  CudaStream stream;
  int64_t first_byte; ///< What comes before it in the buffer is not the program's.
};

namespace {

Layout checked_layout(const char* operation, const Foreign& memory) {
  require_valid(operation, memory.shape);
  Layout layout = Layout::row_major(memory.shape);
  if (!memory.options.strides) return layout;
  const Shape& strides = *memory.options.strides;
  if (strides.ndim() != memory.shape.ndim())
    fail<ShapeError>("{}: strides {} do not match shape {}", operation, text(strides),
                     text(memory.shape));
  for (int axis = 0; axis < strides.ndim(); ++axis) {
    if (memory.shape[axis] <= 1) continue;
    const int64_t longest = (int64_t{1} << 52) / memory.shape[axis];
    if (strides[axis] > longest || strides[axis] < -longest)
      fail<ShapeError>("{}: strides {} reach beyond any memory", operation, text(strides));
    layout.strides[axis] = strides[axis];
  }
  return layout;
}

/// The array, and the debt that comes with it if it has any elements.
std::pair<Value, Debt> wrapped(const char* operation, const Foreign& memory) {
  Layout layout = checked_layout(operation, memory);
  Debt debt{nullptr, runtime::context(memory.device), memory.options.stream, 0};
  if (memory.shape.elements() > 0) {
    const int size = size_of(memory.type);
    const auto address = std::bit_cast<int64_t>(memory.data);
    const int alignment = memory.device.is_cuda() ? size : size_of(real_type(memory.type));
    if (address == 0) fail<ValueError>("{}: the pointer is null", operation);
    if (address % alignment != 0)
      fail<ValueError>("{}: the pointer is not aligned to {} bytes", operation, alignment);

    // A GPU's plans take a buffer to start at a multiple of 16 bytes.
    const auto [low, high] = layout.reach();
    debt.first_byte = memory.device.is_cuda() ? (address + low * size) % 16 : 0;
    layout.offset = debt.first_byte / size - low;
    debt.buffer = std::make_shared<graph::Buffer>(
        runtime::Block::foreign(std::bit_cast<std::byte*>(address - layout.offset * size),
                                (layout.offset + high + 1) * size));

    runtime::Streams& streams = debt.context.memory.streams();
    streams.link().follow(debt.stream);
    streams.stamp(runtime::Stream::work, debt.buffer->storage.device.uses);
  }
  return {graph::make_stored(memory.type, memory.device, debt.buffer, layout), debt};
}

} // namespace

Device device_at(const void* memory) {
  const std::optional<int> gpu = runtime::cuda_device_at(memory);
  return gpu ? Device::cuda(*gpu) : Device::cpu();
}

Debt* begin_borrow(Handle& variable, const Foreign& memory) {
  const runtime::Lock lock;
  auto [x, debt] = wrapped("borrow", memory);
  variable.reset(std::move(x));
  return debt.buffer == nullptr ? nullptr : new Debt(std::move(debt));
}

void end_borrow(Debt* debt) noexcept {
  if (debt == nullptr) return;
  const runtime::Lock lock;
  const std::unique_ptr<Debt> owner(debt);
  runtime::Storage& storage = debt->buffer->storage;
  while (storage.holds > 1) { // Another thread is downloading it.
    const runtime::Unlock unlock;
    std::this_thread::yield();
  }
  runtime::Streams& streams = debt->context.memory.streams();
  try {
    streams.await(runtime::Stream::work, storage.device.uses);
    try {
      if (debt->buffer.use_count() > 1) debt->context.memory.take_over(storage, debt->first_byte);
    } catch (const OutOfMemory&) { // It stays foreign, and is barred below.
    }
    streams.link().lead(debt->stream);
  } catch (const Error&) { // The device has failed, and its next use says so.
  }
  if (storage.is_foreign)
    storage.barred = "an array is lost: there was no room to copy it when its borrow ended";
}

Value adopted(const Foreign& memory, std::shared_ptr<const void> owner) {
  const runtime::Lock lock;
  auto [x, debt] = wrapped("adopt", memory);
  if (debt.buffer == nullptr) return x;
  runtime::Streams& streams = debt.context.memory.streams();
  const std::shared_ptr<runtime::Event> unused = streams.link().make_event(false);
  debt.buffer->at_end = [&streams, unused, owner](runtime::Storage& storage) mutable {
    try {
      streams.await(runtime::Stream::work, storage.device.uses);
      unused->record(runtime::Stream::work);
    } catch (const Error&) { // The device has failed, and runs nothing more.
    }
    // The owner may take a lock of its own, such as Python's, or call afx.
    runtime::after_unlock([unused, kept = std::move(owner)] {
      try {
        unused->wait();
      } catch (const Error&) { // Likewise.
      }
    });
  };
  return x;
}

} // namespace afx::detail
