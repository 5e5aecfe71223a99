#include "graph/transfer.hpp"
#include "ops/compose.hpp"
#include "ops/steps.hpp"
#include "support/float_mode.hpp"
#include "support/number.hpp"

#include <afx/ops/make.hpp>

#include <algorithm>
#include <cmath>

namespace afx::detail {

using graph::apply;

Value filled(DType type, const Shape& shape, const Number& number, Device device) {
  require_valid("full", shape);
  return graph::sealed(graph::constant(convert(number, type), shape, device));
}

void fill(Handle& variable, const Number& number) {
  const Value old = variable.share();
  variable.reset(filled(old->type, old->shape, number, old->device));
}

Value identity(DType type, std::int64_t rows, std::int64_t columns, Device device) {
  require_valid("eye", {rows, columns});
  Value unit =
      graph::cast(apply(Op::equal, {ops::diagonal_distance(rows, columns, device), 0}), type);
  return graph::sealed(graph::known_as(jit::Structure::identity, std::move(unit)));
}

Value progression(DType type, const Number& start, const Number& stop, const Number& step) {
  const DefaultFloatMode mode;
  const bool is_exact = !is_inexact(start.type) && !is_inexact(stop.type) && !is_inexact(step.type);
  const auto widened = [&](const Number& number) -> long double { // It holds any 64-bit integer.
    if (!is_exact) return number_as<double>(number);
    if (is_unsigned(number.type)) return number_as<std::uint64_t>(number);
    return number_as<int64_t>(number);
  };
  const long double steps = (widened(stop) - widened(start)) / widened(step);
  if (!std::isfinite(steps))
    fail<ValueError>("arange: {} to {} in steps of {} has no length", widened(start), widened(stop),
                     widened(step));
  const long double count = std::max<long double>(
      std::ceil(is_exact ? steps : static_cast<double>(steps)), steps > 0 ? 1 : 0);
  const Shape shape(static_cast<int64_t>(std::min(count, 0x1p62L)));
  require_valid("arange", shape);

  const Value index = graph::iota(shape, default_device());
  if (!is_exact) {
    const auto floats = ops::Steps::of_width(number_as<double>(start), number_as<double>(stop),
                                             number_as<double>(step));
    return graph::sealed(graph::cast(floats.at(index), type));
  }
  // The product may wrap, and the sum then wraps back.
  const DType wide =
      std::max(widened(start), widened(stop) - 1) > INT64_MAX ? DType::uint64 : DType::int64;
  if (wide == DType::uint64 && std::min(widened(start), widened(stop) + 1) < 0)
    fail<ValueError>("arange: no integer type holds {} to {}", widened(start), widened(stop));
  const Value distance = apply(Op::multiply, {graph::cast(index, wide), cast_number(step, wide)});
  return graph::sealed(graph::cast(apply(Op::add, {distance, cast_number(start, wide)}), type));
}

Value evenly_spaced(DType type, double start, double stop, std::int64_t count, bool endpoint,
                    Device device) {
  const DefaultFloatMode mode;
  if (count < 0) fail<ValueError>("linspace: the count {} is negative", count);
  require_valid("linspace", count);
  const int64_t intervals = std::max<int64_t>(endpoint ? count - 1 : count, 1);
  const Value index = graph::iota(count, device);
  const Value between = ops::Steps::between(start, stop, intervals).at(index);
  Value values = apply(Op::where, {apply(Op::equal, {index, intervals}), stop, between});
  if (category(type) == Category::integer) values = apply(Op::floor, {values});
  return graph::sealed(graph::cast(std::move(values), type));
}

void require_count(const char* operation, std::int64_t count, const Shape& shape) {
  require_valid(operation, shape);
  if (shape.elements() != count)
    fail<ShapeError>("{}: {} elements do not fill shape {}", operation, count, text(shape));
}

Value uploaded(DType type, const void* data, std::int64_t count, const Shape& shape, Order order,
               Device device) {
  require_count("from_host", count, shape);
  if (order == Order::row_major) return graph::upload(type, shape, device, data);
  return graph::with_axes_reversed(graph::upload(type, reversed(shape), device, data));
}

Shape stacked_shape(std::size_t count, const Shape& first, const Shape& item) {
  if (item != first)
    fail<ShapeError>("a braced list is ragged: it has items of shapes {} and {}", text(first),
                     text(item));
  Shape shape(count);
  for (const int64_t extent : item) shape.push_back(extent);
  return shape;
}

Value from_numbers(DType type, const Shape& shape, std::span<const Number> values) {
  const auto size = static_cast<std::size_t>(size_of(type));
  std::vector<std::byte> bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i)
    std::memcpy(&bytes[i * size], convert(values[i], type).bits.data(), size);
  return graph::upload(type, shape, default_device(), bytes.data());
}

} // namespace afx::detail
