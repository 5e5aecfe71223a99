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

Trace::Trace(bool flushes) : flushes_(flushes) {
  key_.resize(key_.capacity(), boost::container::default_init);
  put(flushes);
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

void Trace::put_map(const IndexMap& map) {
  put(count_of(map.links()));
  for (const IndexMap::Link& link : map.links()) {
    put(std::array{static_cast<std::int8_t>(link.axis), static_cast<std::int8_t>(link.loop)});
    if (link.is_offset()) offsets_.push_back(link.step.hint());
    else put_extent(link.step.hint());
  }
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

std::span<const int> Trace::inputs_of(int entry) const {
  const int first = entry == 0 ? 0 : input_ends_[entry - 1];
  return {inputs_.data() + first, inputs_.data() + input_ends_[entry]};
}

} // namespace afx::jit
