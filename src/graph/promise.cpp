#include "graph/promise.hpp"

#include "graph/loops/body.hpp"
#include "support/fields.hpp"

#include <algorithm>

namespace afx {
namespace {

using graph::Node;

/// Whether two masks are one formula of the same arrays, as in `x(x > 0) = f(x(x > 0))`.
bool are_equal(Node& a, Node& b, int depth) {
  // Under vmap, the same elements may stand for different arrays.
  if (&a == &b || (a.tracks == b.tracks && graph::is_same_array(a, b))) return true;
  if (depth == 0 || a.type != b.type || a.shape != b.shape) return false;
  const auto are_alike = [&] {
    if (a.is<prim::View>() && b.is<prim::View>())
      return fields_of(*a.as<prim::View>()) == fields_of(*b.as<prim::View>());
    const auto* first = a.as<prim::Statement>();
    const auto* second = b.as<prim::Statement>();
    return first != nullptr && second != nullptr && first->code == second->code &&
           std::ranges::equal(first->numbers, second->numbers,
                              [](const Number& x, const Number& y) {
                                return x.type == y.type && x.bits == y.bits;
                              });
  };
  return are_alike() && std::ranges::equal(a.inputs, b.inputs, [&](const auto& x, const auto& y) {
           return are_equal(*x, *y, depth - 1);
         });
}

} // namespace

bool detail::Promise::is_shared_by_items(const Shape& shape) const {
  const Shape item = std::span(whole->shape.end() - later_axes(), whole->shape.end());
  if (shape.ndim() == item.ndim() + 1 && shape[0] == 1)
    return is_shared_by_items(std::span(shape.begin() + 1, shape.end()));
  return broadcast(shape, item) == item;
}

bool detail::Promise::selects_like(const Promise& other) const {
  constexpr int depth = 3;
  const runtime::Lock lock;
  return axis == other.axis && whole->shape == other.whole->shape &&
         are_equal(*mask, *other.mask, depth);
}

std::optional<detail::Promise> graph::masked_in(const detail::Handle& handle) {
  if (handle.promised() == nullptr) return std::nullopt;
  const runtime::Lock lock;
  const detail::Promise& promise = *handle.promised();
  if (promise.whole.get() == nullptr || promise.mask.get() == nullptr) return std::nullopt;
  return promise;
}

} // namespace afx
