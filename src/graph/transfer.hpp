#pragma once

#include "graph/node.hpp"

#include <functional>

namespace afx::graph {

/// Memory that holds no particular values yet.
Value allocate(DType type, const Shape& shape, Device device);
/// A stored array with a copy of row-major host data.
Value upload(DType type, const Shape& shape, Device device, const void* data);
/// A stored array whose bytes `fill` writes, in row-major order. It does so in place if it can.
Value produce(DType type, const Shape& shape, Device device,
              const std::function<void(std::span<std::byte>)>& fill);

/// Evaluates `x` and shows `use` its bytes in row-major order, without looking at its checks.
void inspect(const Value& x, const std::function<void(std::span<const std::byte>)>& use);
/// Evaluates `x` and copies it to the host in row-major order, without looking at its checks.
void download(const Value& x, void* destination);

} // namespace afx::graph
