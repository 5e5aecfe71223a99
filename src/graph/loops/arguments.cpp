#include "graph/loops/arguments.hpp"

#include <algorithm>
#include <bit>

namespace afx::graph {
namespace {

using Field = LoopBody::Field;

constexpr int words_per_number = std::tuple_size_v<decltype(Number::bits)>;

/// Whether an extent of the trace is also one of an array in memory, a stride or a step, none of
/// which ever changes.
bool is_fixed(int64_t extent, const jit::Trace& trace) {
  const auto is_equal = [&](int64_t other) { return std::abs(other) == extent; };
  for (int i = 0; i < trace.size(); ++i) {
    const jit::Trace::Entry& entry = trace[i];
    if (entry.primitive == nullptr) {
      if (std::ranges::any_of(*entry.shape, is_equal) ||
          std::ranges::any_of(*entry.strides, is_equal))
        return true;
    } else if (const IndexMap* map = map_of(*entry.primitive)) {
      for (const IndexMap::Link& link : map->links())
        if (!link.is_offset() && is_equal(link.step.hint())) return true;
    }
  }
  return false;
}

} // namespace

LoopArguments::LoopArguments(const RolledLoop& loop, const Iteration& first, const Capture& capture)
    : body_(loop.body), fields_(loop.log.first()), positions_(fields_.size(), prim::none),
      sizes_(capture.trace.sizes()),
      numbers_(capture.trace.numbers().begin(), capture.trace.numbers().end()) {
  const std::vector<jit::Trace::Positions> starts = capture.trace.positions();
  const Numbering numbering({capture.nodes.data(), capture.nodes.size()});
  for (std::size_t i = 0; i < first.nodes.size(); ++i) {
    const int entry = first.nodes[i]->entry;
    locate_fields(body_.operations[i], capture.trace, entry, starts[entry]);
  }
  list_varying(loop.log, capture.trace);
}

void LoopArguments::locate_fields(const LoopBody::Operation& operation, const jit::Trace& trace,
                                  int entry, jit::Trace::Positions first) {
  int field = operation.first_field;
  for (const int64_t extent : *trace[entry].shape) {
    const auto found = std::ranges::find(trace.extents(), extent);
    if (found != trace.extents().end())
      positions_[field] = static_cast<int>(found - trace.extents().begin());
    ++field;
  }
  if (const IndexMap* map = map_of(*trace[entry].primitive)) {
    const AxisSet axes = trace.offset_axes_of(entry, *map);
    for (int axis = 0; axis < operation.offsets; ++axis)
      if (contains(axes, axis)) positions_[field + axis] = first.offset++;
  } else if (const auto* statement = std::get_if<prim::Statement>(&operation.primitive)) {
    for (int word = 0; word < count_of(statement->numbers) * words_per_number; ++word)
      positions_[field + word] = first.number * words_per_number + word;
  }
}

void LoopArguments::list_varying(const IterationLog& log, const jit::Trace& trace) {
  for (int field = 0; field < count_of(fields_); ++field) {
    if (!log.has_varied(field) || body_.fields[field] == Field::number) continue;
    if (body_.fields[field] == Field::extent && is_fixed(fields_[field], trace))
      positions_[field] = prim::none;
    if (positions_[field] != prim::none) varying_sizes_.push_back(positions_[field]);
  }
  for (int field = 0; field < count_of(fields_); ++field)
    if ((body_.fields[field] == Field::extent || body_.fields[field] == Field::extent_of_state) &&
        std::ranges::count(varying_sizes_, positions_[field]) > 0)
      extent_fields_.push_back(field);
}

bool LoopArguments::try_apply(std::span<const IterationLog::Change> changes) {
  for (const auto [field, value] : changes) {
    const int position = positions_[field];
    if (position == prim::none) return false;
    fields_[field] = value;
    if (body_.fields[field] == Field::number)
      numbers_[position / words_per_number].bits[position % words_per_number] = value;
    else sizes_[position] = value;
  }
  // Equal extents share an argument, so they must stay equal.
  return std::ranges::all_of(
      extent_fields_, [&](int field) { return fields_[field] == sizes_[positions_[field]]; });
}

} // namespace afx::graph
