#include "jit/trace.hpp"

#include "ir/attributes.hpp"

#include <cstring>

namespace afx::jit {

template <class T> [[gnu::always_inline]] inline void Trace::put(const T& field) {
  static_assert(std::is_scalar_v<T> || std::has_unique_object_representations_v<T>,
                "padding would make equal traces differ");
  const auto bytes = std::bit_cast<std::array<char, sizeof(std::array<T, 1>)>>(field);
  if (key_bytes_ + bytes.size() > key_.size()) [[unlikely]]
    grow_key();
  std::memcpy(&key_[key_bytes_], bytes.data(), bytes.size());
  key_bytes_ += bytes.size();
}

[[gnu::cold]] void Trace::grow_key() {
  key_.resize(2 * key_.size(), boost::container::default_init);
}

Trace::Trace(bool flushes, Repeats repeats) : flushes_(flushes), repeats_(repeats) {
  key_.resize(key_.capacity(), boost::container::default_init);
  put(flushes);
  put(repeats);
}

/// 0 and 1 stand for themselves, and 2 for the first argument.
void Trace::put_extent(int64_t extent) {
  const int64_t magnitude = std::abs(extent);
  int64_t code = magnitude;
  if (magnitude > 1) {
    const auto position = std::ranges::find(extents_, magnitude) - extents_.begin();
    if (position == std::ssize(extents_)) extents_.push_back(magnitude);
    code = 2 + position;
  }
  put(static_cast<int>(extent < 0 ? -code : code));
}

void Trace::put_extents(const Shape& shape) {
  put(static_cast<std::uint8_t>(shape.ndim()));
  for (const int64_t extent : shape) put_extent(extent);
}

AxisSet Trace::offset_axes_of(int entry, const IndexMap& map) const {
  const std::span<const int> inputs = inputs_of(entry);
  const Shape& source = *entries_[inputs[0]].shape;
  const bool is_write = traits_of(*entries_[entry].primitive).kind == prim::Kind::write;
  const Shape& loops = *entries_[is_write ? inputs[1] : entry].shape;
  const bool is_part = !std::holds_alternative<prim::Gather>(*entries_[entry].primitive) &&
                       loops.elements() < source.elements();
  AxisSet axes = 0;
  for (int axis = 0; is_part && axis < source.ndim(); ++axis)
    if (source[axis] > 1) axes |= 1U << axis;
  for (const IndexMap::Link& link : map.links())
    if (!link.is_offset() && loops[link.loop] == source[link.axis]) axes &= ~(1U << link.axis);
  for (const IndexMap::Link& link : map.links())
    if (link.is_offset()) axes |= 1U << link.axis;
  return axes;
}

void Trace::put_map(const IndexMap& map) {
  const AxisSet axes = offset_axes_of(size() - 1, map);
  put(axes);
  const std::size_t first = offsets_.size();
  offsets_.resize(first + std::popcount(axes));
  for (const auto& [axis, loop, step] : map.links()) {
    if (loop == IndexMap::constant) {
      offsets_[first + std::popcount(axes & ((1U << axis) - 1))] = step.hint();
    } else {
      put(std::array{static_cast<std::int8_t>(axis), static_cast<std::int8_t>(loop)});
      put_extent(step.hint());
    }
  }
  put(std::int8_t{none}); // No axis has this number.
}

void Trace::add(const Entry& entry, std::span<const int> inputs) {
  entries_.push_back(entry);
  for (const int input : inputs) inputs_.push_back(input);
  input_ends_.push_back(count_of(inputs_));

  const auto put_attribute =
      Overloaded{[&](const IndexMap& map) { put_map(map); }, [&](SymInt size) { put(size.hint()); },
                 [&](const Number& number) {
                   put(number.type);
                   numbers_.push_back(number);
                 },
                 [&](const auto& scalar) { put(scalar); }};
  put(entry.type);
  put_extents(*entry.shape);
  put(static_cast<std::uint8_t>(entry.primitive == nullptr ? 0 : 1 + entry.primitive->index()));
  if (entry.primitive == nullptr) {
    put_extents(*entry.strides);
    return prim::for_each_attribute(entry.memory, put_attribute);
  }
  put(entry.marks);
  put(entry.standing);
  put(count_of(inputs));
  for (const int input : inputs) put(input);
  prim::for_each_attribute(*entry.primitive, put_attribute);
}

Trace::Sizes Trace::sizes() const {
  Sizes all(extents_.begin(), extents_.end());
  all.insert(all.end(), offsets_.begin(), offsets_.end());
  return all;
}

std::vector<Trace::Positions> Trace::positions() const {
  std::vector<Positions> all;
  Positions next{count_of(extents_), 0};
  for (int entry = 0; entry < size(); ++entry) {
    all.push_back(next);
    const prim::Primitive* primitive = entries_[entry].primitive;
    if (primitive == nullptr) continue;
    if (const IndexMap* map = map_of(*primitive))
      next.offset += std::popcount(offset_axes_of(entry, *map));
    if (const auto* statement = std::get_if<prim::Statement>(primitive))
      next.number += count_of(statement->numbers);
  }
  return all;
}

std::span<const int> Trace::inputs_of(int entry) const {
  const int first = entry == 0 ? 0 : input_ends_[entry - 1];
  return {inputs_.data() + first, inputs_.data() + input_ends_[entry]};
}

} // namespace afx::jit
