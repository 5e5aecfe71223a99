#include "graph/transfer.hpp"

#include "graph/build.hpp"
#include "graph/evaluate.hpp"
#include "runtime/context.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <afx/ops/run.hpp>

namespace afx {

using runtime::Lock;

graph::Value graph::allocate(DType type, const Shape& shape, Device device) {
  const Lock lock;
  compact_buffers();
  runtime::Block block = runtime::context(device).pool.allocate(shape.elements() * size_of(type));
  return make_stored(type, device, std::make_shared<Buffer>(std::move(block)),
                     Layout::row_major(shape));
}

graph::Value graph::upload(DType type, const Shape& shape, Device device, const void* data) {
  const Lock lock;
  Value x = allocate(type, shape, device);
  if (x->size() > 0) runtime::upload(device, x->address(), data, x->bytes());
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
  runtime::download(x->device, destination, dense->address(), x->bytes());
}

void detail::read(const char* operation, const Value& x, void* destination, std::int64_t count) {
  if (x->size() != count)
    fail<ShapeError>("{}: shape {} has {} elements, not {}", operation, text(x->shape), x->size(),
                     count);
  verify(x);
  graph::download(x, destination);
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
