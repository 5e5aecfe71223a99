// Making sparse matrices, on the device that holds their entries.

#include "graph/evaluate.hpp"
#include "graph/inherit.hpp"
#include "ops/scan.hpp"
#include "ops/scatter.hpp"
#include "ops/sparse/triplets.hpp"

#include <afx/ops/count.hpp>
#include <afx/ops/sort.hpp>

#include <climits>

namespace afx {

using namespace ops;

namespace {

constexpr int64_t most_indices = INT_MAX - 1;

void require_sparse_shape(const char* operation, const Shape& shape) {
  if (shape.ndim() != 2) fail<ShapeError>("{}: shape {} is not a matrix", operation, text(shape));
  for (const int64_t extent : shape)
    if (extent < 0 || extent > most_indices)
      fail<ShapeError>("{}: shape {} does not have from 0 to 2^31 - 2 rows and columns", operation,
                       text(shape));
}

void require_lists(const char* operation, const Value& indices, const Value& values) {
  graph::require_same_device(operation, indices->device, values->device);
  if (indices->shape.ndim() != 1 || indices->shape != values->shape)
    fail<ShapeError>("{}: indices of shape {} and values of shape {} are not lists of one length",
                     operation, text(indices->shape), text(values->shape));
}

/// Waits for the first position at which a condition holds.
std::optional<int64_t> first_where(const Value& condition) {
  if (condition->size() == 0) return std::nullopt;
  const Value at = graph::iota(condition->shape, condition->device);
  const auto first = item_of<int64_t>(fold_all(ir::Reducer::min, where(condition, at, INT64_MAX)));
  return first == INT64_MAX ? std::nullopt : std::optional(first);
}

int64_t element_at(const Value& list, int64_t position) {
  return item_of<int64_t>(narrowed(list, 0, position, 1));
}

Value within(const char* operation, const Value& indices, int axis, const Shape& shape) {
  Value wide = as_int64(indices);
  if (const auto entry = first_where((wide < 0) | (wide >= shape[axis])))
    fail<IndexError>("{}: entry {} is in {} {}, outside shape {}", operation, *entry,
                     axis == 0 ? "row" : "column", element_at(wide, *entry), text(shape));
  return wide;
}

/// For each position below `count`, how many of the marks are at or before it.
Value marks_up_to(const Value& marks, int64_t count) {
  const Value places = cast(marks, DType::int64);
  const Value ones = graph::constant(int64_t{1}, {}, marks->device);
  return running(ir::Reducer::sum, totals_at(count, where(places < count, places, -1), ones), 0);
}

Value rows_of_entries(const Value& offsets, int64_t entries) {
  if (entries == 0) return zeros(DType::int32, 0, offsets->device);
  return cast(marks_up_to(narrowed(offsets, 0, 1, offsets->size() - 1), entries), DType::int32);
}

Value previous_of(const Value& list) {
  return gathered(list, 0, maximum(graph::iota(list->size(), list->device) - 1, 0));
}

} // namespace

Compressed ops::assembled(const Shape& shape, Value offsets, Value columns, Value values) {
  Compressed s{shape,
               cast(std::move(offsets), DType::int32),
               cast(std::move(columns), DType::int32),
               {},
               std::move(values)};
  graph::evaluate(std::array{s.offsets, s.columns, s.values});
  s.rows = rows_of_entries(s.offsets, s.values->size());
  return s;
}

Compressed ops::compress(const char* operation, const Triplets& entries, const Shape& shape) {
  Value values = cast(entries.values, detail::solver_type(entries.values->type));
  if (values->size() == 0) {
    Compressed empty = detail::empty_sparse(values->type, shape, values->device);
    empty.values = graph::inheriting(empty.values, {entries.rows, entries.columns, values});
    return empty;
  }
  if (values->size() > most_indices)
    fail<ShapeError>("{}: {} entries are more than 2^31 - 2", operation, values->size());

  Value places = cast(entries.rows, DType::int64) << 32 | cast(entries.columns, DType::int64);
  const Value is_later = graph::iota(places->size(), places->device) > 0;
  if (first_where(places < previous_of(places))) {
    const Value order = detail::sorting_order(places, 0);
    places = gathered(places, 0, order);
    values = gathered(values, 0, order);
  }
  if (const Value repeats = is_later & (places == previous_of(places)); first_where(repeats)) {
    const Value starts = detail::nonzero_indices(~repeats)[0];
    places = gathered(places, 0, starts);
    const Value runs = running(ir::Reducer::sum, cast(~repeats, DType::int64), 0) - 1;
    values = cast(totals_at(starts->size(), runs, values, values->size()), values->type);
  }
  return assembled(shape, marks_up_to((places >> 32) + 1, shape[0] + 1), places & UINT32_MAX,
                   std::move(values));
}

Triplets ops::triplets_of(const Compressed& s) {
  return s.is_transposed ? Triplets{s.columns, s.rows, s.values}
                         : Triplets{s.rows, s.columns, s.values};
}

Compressed ops::untransposed(const Compressed& s) {
  return s.is_transposed ? compress("sparse", triplets_of(s), s.shape()) : s;
}

Compressed detail::empty_sparse(DType type, const Shape& shape, Device device) {
  const Value none = ops::zeros(DType::int32, 0, device);
  return {shape, ops::zeros(DType::int32, shape[0] + 1, device), none, none,
          ops::zeros(type, 0, device)};
}

Compressed detail::compressed(Value dense) {
  const Shape shape = dense->shape;
  require_sparse_shape("sparse", shape);
  const std::vector<Value> places = nonzero_indices(dense);
  const std::array<Pick, 2> picks{{{0, places[0]}, {1, places[1]}}};
  return compress("sparse", {places[0], places[1], gathered(std::move(dense), picks, 0)}, shape);
}

Compressed detail::compressed_triplets(const Value& rows, const Value& columns, const Value& values,
                                       const Shape& shape) {
  const char* name = "sparse";
  require_sparse_shape(name, shape);
  for (const Value& indices : {rows, columns}) require_lists(name, indices, values);
  return compress(name, {within(name, rows, 0, shape), within(name, columns, 1, shape), values},
                  shape);
}

Compressed detail::compressed_rows(const Value& offsets, const Value& columns, const Value& values,
                                   const Shape& shape) {
  const char* name = "sparse_from_csr";
  require_sparse_shape(name, shape);
  require_lists(name, columns, values);
  graph::require_same_device(name, offsets->device, values->device);
  if (offsets->shape != Shape(shape[0] + 1))
    fail<ShapeError>("{}: shape {} needs {} offsets, and not shape {}", name, text(shape),
                     shape[0] + 1, text(offsets->shape));
  const Value starts = as_int64(offsets);
  const std::array ends{element_at(starts, 0), element_at(starts, shape[0])};
  if (ends[0] != 0 || ends[1] != values->size())
    fail<ValueError>("{}: the offsets run from {} to {}, and not from 0 to the {} entries", name,
                     ends[0], ends[1], values->size());
  if (const auto at = first_where(starts < previous_of(starts)))
    fail<ValueError>("{}: row {} ends at offset {}, before it starts at {}", name, *at - 1,
                     element_at(starts, *at), element_at(starts, *at - 1));
  return compress(
      name, {rows_of_entries(starts, values->size()), within(name, columns, 1, shape), values},
      shape);
}

Compressed detail::moved_to(const Compressed& s, Device device) {
  if (s.values->device == device) return s;
  Compressed moved = assembled(s.extents, moved_to(s.offsets, device), moved_to(s.columns, device),
                               moved_to(s.values, device));
  moved.is_transposed = s.is_transposed;
  return moved;
}

std::array<Value, 3> detail::parts_of(const Compressed& s) {
  const Compressed own = untransposed(s);
  return {ops::cast(own.offsets, DType::int64), ops::cast(own.columns, DType::int64), own.values};
}

} // namespace afx
