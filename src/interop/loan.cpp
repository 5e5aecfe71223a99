// An array's memory in the program's hands.

#include "graph/build.hpp"
#include "graph/evaluate.hpp"
#include "graph/observe.hpp"
#include "runtime/context.hpp"
#include "runtime/lock.hpp"

#include <afx/interop/pointer.hpp>
#include <afx/ops/run.hpp>

#include <algorithm>

namespace afx::detail {

struct Loan {
  Value x;
  std::shared_ptr<graph::Buffer> buffer; ///< While this is held, no plan writes to it.
  CudaStream stream;
  bool is_written;
};

namespace {

/// Other libraries want a positive stride even along an axis that has one element.
Shape positive_strides(const Layout& layout) {
  Shape strides = layout.strides;
  int64_t dense = 1;
  for (int axis = strides.ndim() - 1; axis >= 0; --axis) {
    if (layout.shape[axis] <= 1 || layout.shape.elements() == 0) strides[axis] = dense;
    dense *= std::max<int64_t>(layout.shape[axis], 1);
  }
  return strides;
}

/// Evaluates x, or else a copy of it that `suits`.
template <class Test> void make_suitable(Value& x, Test suits) {
  graph::note_exit(x, graph::Exit::pointer);
  const graph::Unobserved pause;
  verify(x);
  graph::evaluate(x);
  while (x->size() > 0 && !suits(*x)) {
    x = graph::copy(std::move(x));
    graph::evaluate(x);
  }
}

Lent lent(const Value& x, CudaStream stream, bool is_written) {
  Lent result{nullptr, nullptr, x->shape, positive_strides(x->layout()), x->device};
  if (x->size() == 0) return result;
  runtime::Memory& memory = runtime::context(x->device).memory;
  runtime::Storage& storage = *x->place().storage;
  memory.fetch(storage);
  memory.streams().await(runtime::Stream::work, storage.device.uses);
  memory.streams().link().lead(stream);
  result.data = x->place().address();
  result.loan = new Loan{x, x->stored().buffer, stream, is_written};
  ++storage.holds;
  storage.is_offloaded = false;
  if (is_written) {
    x->notes = nullptr; // They describe the old elements.
    storage.drop_other_copy();
    storage.barred = "an array is used while its write_pointer() lives; destroy the pointer first";
  }
  return result;
}

bool is_borrowed(Node& node) {
  const graph::Buffer& buffer = *node.stored().buffer;
  return buffer.storage.is_foreign && !buffer.at_end;
}

bool has_negative_stride(Node& node) { return node.layout().reach().low != node.layout().offset; }

} // namespace

Lent lend(Value x, bool allows_strides, CudaStream stream) {
  const runtime::Lock lock;
  make_suitable(x, [&](Node& node) {
    return !is_borrowed(node) &&
           (allows_strides ? !has_negative_stride(node) : node.layout().is_row_major());
  });
  return lent(x, stream, false);
}

Lent lend_unshared(Value x, CudaStream stream) {
  const runtime::Lock lock;
  make_suitable(x, [](Node& node) {
    return node.references == 1 && node.stored().buffer.use_count() == 1 && !is_borrowed(node) &&
           !has_negative_stride(node);
  });
  return lent(x, stream, false);
}

Lent lend_for_writing(Handle& variable, CudaStream stream) {
  const runtime::Lock lock;
  Value x = variable.share();
  const Node* const original = x.get();
  make_suitable(x, [&](Node& node) {
    const std::shared_ptr<graph::Buffer>& buffer = node.stored().buffer;
    return node.references <= (&node == original ? 2 : 1) && buffer.use_count() == 1 &&
           !buffer->storage.is_foreign && node.bytes() == buffer->storage.bytes &&
           node.layout().is_row_major();
  });
  variable.reset(x);
  return lent(x, stream, true);
}

void give_back(Loan* loan) noexcept {
  if (loan == nullptr) return;
  const runtime::Lock lock;
  const std::unique_ptr<Loan> owner(loan);
  runtime::Storage& storage = loan->buffer->storage;
  --storage.holds;
  if (loan->is_written) storage.barred = nullptr;
  try {
    runtime::Streams& streams = runtime::context(loan->x->device).memory.streams();
    streams.link().follow(loan->stream);
    streams.stamp(runtime::Stream::work, storage.device.uses);
  } catch (const Error&) { // The device has failed, and its next use says so.
  }
}

} // namespace afx::detail
