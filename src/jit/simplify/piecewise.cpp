#include "jit/simplify/piecewise.hpp"

#include "jit/indexing.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// The constant 1 if that is what it is, since such an axis has no loop.
SymInt extent_of(SymInt count) { return count == 1 ? 1 : count; }

SymLayout::Interval reach_of(const IndexMap& at, const SymShape& shape, int axis) {
  SymLayout::Interval reach{0, 0};
  for (const auto& [own_axis, loop, step] : at.links()) {
    if (own_axis != axis) continue;
    if (loop == IndexMap::constant) reach = {step, step};
    else (step < 0 ? reach.low : reach.high) += step * (shape[loop] - 1);
  }
  return reach;
}

/// An index into an axis of extent 1 can only be 0.
IndexMap within(const SymShape& shape, const IndexMap& at) {
  return IndexMap::identity(shape).after(at);
}

} // namespace

Box Box::whole(const SymShape& shape) {
  Box box{shape, shape};
  for (int axis = 0; axis < shape.ndim(); ++axis) box.start[axis] = 0;
  return box;
}

std::optional<Box> Box::of(const Program& program, int update) {
  const auto* write = program[update].as<prim::Update>();
  if (write == nullptr || write->is_flat) return std::nullopt;
  const SymShape& domain = domain_of(program, update);
  Box box = whole(program[update].shape);
  AxisSet axes = 0;
  AxisSet loops = 0;
  for (int axis = 0; axis < box.extents.ndim(); ++axis) box.extents[axis] = 1;
  for (const auto& [axis, loop, step] : write->region.links()) {
    if (loop == IndexMap::constant) continue;
    if (contains(axes, axis) || contains(loops, loop) || abs(step) != 1) return std::nullopt;
    axes |= 1U << axis;
    loops |= 1U << loop;
    box.extents[axis] = domain[loop];
  }
  for (int axis = 0; axis < box.start.ndim(); ++axis)
    box.start[axis] = reach_of(write->region, domain, axis).low;
  return box;
}

IndexMap Box::map() const {
  IndexMap map = IndexMap::identity(extents);
  for (int axis = 0; axis < start.ndim(); ++axis) map.add(axis, IndexMap::constant, start[axis]);
  return map;
}

std::vector<Box> Box::without(const Box& other) const {
  const auto end = [](const Box& box, int axis) { return box.start[axis] + box.extents[axis]; };
  SymInt overlap = INT64_MAX;
  for (int axis = 0; axis < start.ndim(); ++axis)
    overlap =
        min(overlap, min(end(*this, axis), end(other, axis)) - max(start[axis], other.start[axis]));
  if (overlap <= 0) return {*this};

  std::vector<Box> parts;
  Box rest = *this;
  const auto take = [&](int axis, SymInt first, SymInt last) {
    Box part = rest;
    part.start[axis] = first;
    part.extents[axis] = extent_of(last - first);
    return part;
  };
  for (int axis = 0; axis < start.ndim(); ++axis) {
    SymInt first = start[axis];
    SymInt last = end(*this, axis);
    if (first < other.start[axis]) {
      parts.push_back(take(axis, first, other.start[axis]));
      first = other.start[axis];
    }
    if (end(other, axis) < last) {
      parts.push_back(take(axis, end(other, axis), last));
      last = end(other, axis);
    }
    rest = take(axis, first, last);
  }
  return parts;
}

bool Piecewise::follows_open(int term) const {
  const Term& own = program_[term];
  return (own.is(prim::Kind::elementwise) || (own.is<prim::View>() && !own.is_flat_view())) &&
         !own.marks.is_unchecked && !own.marks.unfused &&
         std::ranges::any_of(own.operands, [&](int operand) { return is_open(operand); });
}

std::optional<int> Piecewise::formula_of(int view) {
  const SymShape shape = program_[view].shape;
  const Seen seen = see_into(view, {IndexMap::identity(shape), shape});
  return std::holds_alternative<int>(seen) ? std::optional(std::get<int>(seen)) : std::nullopt;
}

void Piecewise::cover(int term, const Box& box, std::vector<Patch>& patches) {
  for (std::vector open{box}; !open.empty();) {
    Box first = open.back();
    const Seen seen = see_into(term, {first.map(), first.extents});
    if (const int* formula = std::get_if<int>(&seen)) {
      patches.push_back({first, *formula});
      open.pop_back();
      continue;
    }
    const auto [axis, position] = std::get<Cut>(seen);
    open.back().start[axis] += position;
    open.back().extents[axis] = extent_of(first.extents[axis] - position);
    first.extents[axis] = extent_of(position);
    open.push_back(first);
  }
}

Piecewise::Seen Piecewise::see(int term, const Sight& sight) {
  const IndexMap at = within(program_[term].shape, sight.at);
  Key key{term, at, {}};
  for (const SymInt extent : sight.shape) std::get<2>(key).push_back(extent.hint());
  // Comparing the shapes is the guard that they stay equal.
  if (const auto known = seen_.find(key);
      known != seen_.end() && program_[known->second].shape == sight.shape)
    return known->second;
  const Seen seen =
      is_open(term) ? see_into(term, {at, sight.shape}) : program_.view(term, at, sight.shape);
  if (const int* formula = std::get_if<int>(&seen)) seen_.emplace(std::move(key), *formula);
  return seen;
}

Piecewise::Seen Piecewise::see_into(int term, const Sight& sight) {
  const Term& own = program_[term];
  if (own.is<prim::Concatenate>()) return see_join(term, sight);
  if (own.is<prim::Update>()) return see_update(term, sight);
  if (const auto* view = own.as<prim::View>())
    return see(own.operands[0], {view->map.after(sight.at), sight.shape});
  return see_elementwise(term, sight);
}

Piecewise::Seen Piecewise::see_elementwise(int term, const Sight& sight) {
  const Term original = program_[term];
  Term part{original.primitive, original.type, sight.shape, {}, original.marks};
  part.marks.structure = Structure::general;
  for (const int operand : original.operands) {
    const Seen seen =
        program_[operand].shape.ndim() == 0 && !is_open(operand)
            ? operand
            : see(operand, {operand_map(program_, term, operand, sight.at), sight.shape});
    if (std::holds_alternative<Cut>(seen)) return seen;
    part.operands.push_back(std::get<int>(seen));
  }
  return program_.add(std::move(part));
}

Piecewise::Seen Piecewise::see_join(int term, const Sight& sight) {
  const auto [axis, adds_axis] = *program_[term].as<prim::Concatenate>();
  const std::vector<int>& pieces = program_[term].operands;
  const auto [low, high] = reach_of(sight.at, sight.shape, axis);
  const auto length_of = [&, axis = axis](int piece) { return program_[piece].shape[axis]; };
  int piece = none;
  SymInt start = 0;
  if (adds_axis) {
    start = low.pinned();
    piece = pieces[start.hint()];
  } else {
    auto next = pieces.begin();
    for (; start.hint() + length_of(*next).hint() <= low.hint(); ++next) start += length_of(*next);
    piece = *next;
    // Comparing only with this piece's ends keeps the guards few.
    if (low < start || low >= start + length_of(piece)) throw std::logic_error("afx lost a piece");
  }
  if (const SymInt end = start + (adds_axis ? 1 : length_of(piece)); high >= end)
    return cut_at(term, sight, axis, end);

  // An offset that only cancels would hide that the view is the piece itself.
  IndexMap at;
  SymInt offset = -start;
  for (const IndexMap::Link& link : sight.at.links())
    if (link.axis == axis && link.is_offset()) offset += link.step;
    else if (!adds_axis || link.axis != axis)
      at.add(adds_axis && link.axis > axis ? link.axis - 1 : link.axis, link.loop, link.step);
  if (!adds_axis && (high - low + 1 != length_of(piece) || offset != 0))
    at.add(axis, IndexMap::constant, offset);
  return see(piece, {at, sight.shape});
}

Piecewise::Seen Piecewise::see_update(int term, const Sight& sight) {
  const Box box = *Box::of(program_, term);
  const int base = program_[term].operands[0];
  const int value = program_[term].operands[1];
  SymInt overlap = INT64_MAX;
  for (int axis = 0; axis < box.start.ndim(); ++axis) {
    const auto [low, high] = reach_of(sight.at, sight.shape, axis);
    overlap = min(overlap,
                  min(high + 1, box.start[axis] + box.extents[axis]) - max(low, box.start[axis]));
  }
  if (overlap <= 0) return see(base, sight);
  for (int axis = 0; axis < box.start.ndim(); ++axis) {
    const auto [low, high] = reach_of(sight.at, sight.shape, axis);
    const SymInt end = box.start[axis] + box.extents[axis];
    if (low < box.start[axis]) return cut_at(term, sight, axis, box.start[axis]);
    if (high >= end) return cut_at(term, sight, axis, end);
  }

  IndexMap inverse;
  for (const auto& [axis, loop, step] : program_[term].as<prim::Update>()->region.links()) {
    if (loop == IndexMap::constant) continue;
    inverse.add(loop, axis, step);
    inverse.add(loop, IndexMap::constant,
                step < 0 ? box.start[axis] + box.extents[axis] - 1 : -box.start[axis]);
  }
  return see(value, {inverse.after(sight.at), sight.shape});
}

/// A sliding window has no place at which all of it crosses a boundary, and so sees the whole term.
Piecewise::Seen Piecewise::cut_at(int term, const Sight& sight, int axis, SymInt boundary) {
  SymInt offset = 0;
  std::vector<IndexMap::Link> walks;
  for (const IndexMap::Link& link : sight.at.links()) {
    if (link.axis != axis) continue;
    if (link.is_offset()) offset = link.step;
    else walks.push_back(link);
  }
  if (walks.size() != 1) return program_.view(term, sight.at, sight.shape);
  const SymInt step = walks[0].step;
  return Cut{walks[0].loop,
             step > 0 ? ceil_div(boundary - offset, step) : (offset - boundary) / -step + 1};
}

int write_patches(Program& program, int base, const std::vector<Patch>& patches) {
  const DType type = program[base].type;
  const SymShape shape = program[base].shape;
  const int start = base;
  for (const auto& [box, term] : patches)
    base = program.add({prim::Update{within(shape, box.map()), false, true, base != start},
                        type,
                        shape,
                        {base, term}});
  return base;
}

} // namespace afx::jit
