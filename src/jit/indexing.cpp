#include "jit/indexing.hpp"

namespace afx::jit {

const SymShape& domain_of(const Program& program, int term) {
  const Term& t = program[term];
  if (t.is(prim::Kind::fold)) return program[t.operands[0]].shape;
  return t.is(prim::Kind::write) ? program[t.operands[1]].shape : t.shape;
}

IndexMap operand_map(const Program& program, int term, int operand, const IndexMap& at) {
  if (const auto* view = program[term].as<prim::View>()) return view->map.after(at);
  const SymShape& shape = program[operand].shape;
  const SymShape& domain = domain_of(program, term);
  return shape == domain ? at : IndexMap::broadcast(shape, domain).after(at);
}

IndexMap gathered_map(const prim::Gather& gather, const IndexMap& at, std::span<const int> loops) {
  IndexMap map = gather.map.after(at);
  auto loop = loops.begin();
  for (int axis = 0; loop != loops.end(); ++axis)
    if (contains(gather.axes, axis)) map.add(axis, *loop++, 1);
  return map;
}

IndexMap reduced_map(const Program& program, int term, const IndexMap& at, int first_loop) {
  const AxisSet axes = program[term].as<prim::Reduce>()->axes;
  const SymShape& input = domain_of(program, term);
  IndexMap kept;
  for (int axis = 0, result_axis = 0; axis < input.ndim(); ++axis) {
    if (input[axis] == 1 || contains(axes, axis)) continue;
    while (program[term].shape[result_axis] == 1) ++result_axis;
    kept.add(axis, result_axis++, 1);
  }
  IndexMap map = kept.after(at);
  for (int axis = 0; axis < input.ndim(); ++axis)
    if (contains(axes, axis)) map.add(axis, first_loop++, 1);
  return map;
}

SymShape reduced_extents(const Program& program, int term) {
  const SymShape& input = domain_of(program, term);
  SymShape extents;
  for (int axis = 0; axis < input.ndim(); ++axis)
    if (contains(program[term].as<prim::Reduce>()->axes, axis)) extents.push_back(input[axis]);
  return extents;
}

IndexMap placed(const SymShape& shape, AxisSet skipped) {
  IndexMap map;
  for (int axis = 0, loop = 0; axis < shape.ndim(); ++axis) {
    if (shape[axis] == 1) continue;
    while (contains(skipped, loop)) ++loop;
    map.add(axis, loop++, 1);
  }
  return map;
}

std::vector<IndexMap> placed_by_element(const SymShape& shape, int loops) {
  std::vector<IndexMap> maps(1);
  for (int axis = 0, loop = 0; axis < shape.ndim(); ++axis) {
    if (shape[axis] == 1) continue;
    if (loop < loops) {
      maps[0].add(axis, loop++, 1);
      continue;
    }
    for (const IndexMap& start : std::exchange(maps, {}))
      for (int64_t index = 0; index < shape[axis].pinned(); ++index)
        maps.emplace_back(start).add(axis, IndexMap::constant, index);
  }
  return maps;
}

IndexMap aligned(const SymShape& from, const SymShape& to) {
  IndexMap loops;
  const IndexMap placement = placed(to);
  for (const IndexMap::Link& link : placement.links()) loops.add(link.loop, link.axis, 1);
  return placed(from).after(loops);
}

} // namespace afx::jit
