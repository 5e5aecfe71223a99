// What a program says about where its arrays should be.

#include "graph/evaluate.hpp"
#include "runtime/context.hpp"
#include "runtime/lock.hpp"

#include <afx/ops/run.hpp>

namespace afx {

void detail::offload(std::span<const Value> values) {
  const runtime::Lock lock;
  const std::vector<Value> parts = graph::own_parts(values);
  graph::evaluate(parts, graph::Manner::offload);
  for (const Value& x : parts) {
    runtime::Memory& memory = runtime::context(x->device).memory;
    if (x->size() == 0 || !memory.is_limited() || x->place().storage->is_foreign) continue;
    memory.evict(*x->place().storage);
    x->place().storage->is_offloaded = true;
  }
}

void detail::prefetch(std::span<const Value> values) {
  const runtime::Lock lock;
  const std::vector<Value> parts = graph::own_parts(values);
  graph::evaluate(parts);
  for (const Value& x : parts) {
    if (x->size() == 0) continue;
    runtime::Memory& memory = runtime::context(x->device).memory;
    runtime::Storage& storage = *x->place().storage;
    storage.is_offloaded = false;
    storage.history.last = memory.forecast().now();
    storage.history.due = memory.forecast().now() + 1;
    memory.try_fetch(storage);
  }
}

} // namespace afx
