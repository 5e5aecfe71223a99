#include "jit/simplify/inline_writes.hpp"

#include "jit/indexing.hpp"
#include "jit/simplify/piecewise.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// Whether it is one number throughout.
bool is_uniform(const Program& program, int id) {
  const Term& term = program[id];
  if (term.is<prim::Scalar>()) return true;
  return (term.applies(Op::cast) || term.is<prim::View>()) && is_uniform(program, term.operands[0]);
}

int number_of(const Program& program, int id) {
  while (program[id].shape.ndim() > 0 && program[id].type == program[program[id].operands[0]].type)
    id = program[id].operands[0];
  return id;
}

bool suits_inlining(const Program& program, int id) {
  const Term& term = program[id];
  return term.is<prim::Update>() && term.is_live() && !term.is_kept() && !term.marks.unfused &&
         !term.is_patch() &&
         (is_uniform(program, term.operands[0]) || is_uniform(program, term.operands[1])) &&
         std::ranges::all_of(term.users,
                             [&](int user) { return program[user].is(prim::Kind::elementwise); }) &&
         4 * domain_of(program, id).elements() >= term.size();
}

class ChoiceByPosition {
public:
  ChoiceByPosition(Program& program, int id, const Box& box)
      : program_(program), write_(program[id]), box_(box) {}

  int term() {
    int is_inside = none;
    for (int axis = 0; axis < write_.shape.ndim(); ++axis) {
      if (is_whole(axis)) continue;
      const int within = program_.apply(Op::equal, DType::boolean, {place(axis), nearest(axis)});
      is_inside = is_inside == none
                      ? within
                      : program_.apply(Op::logical_and, DType::boolean, {is_inside, within});
    }
    const int base = write_.operands[0];
    std::vector operands{is_inside, stretched_value(),
                         is_uniform(program_, base) ? number_of(program_, base) : base};
    if (is_inside == none) operands = {operands[1]};
    return program_.add({prim::Apply{is_inside == none ? Op::cast : Op::where}, write_.type,
                         write_.shape, std::move(operands), write_.marks});
  }

private:
  bool is_whole(int axis) const { return box_.extents[axis] == write_.shape[axis]; }

  int with(Op op, int x, SymInt number) {
    const DType type = program_[x].type;
    return program_.apply(op, type, {x, program_.constant(number, type)});
  }
  /// Along an axis, counted from the start of the box.
  int place(int axis) {
    return with(Op::subtract, program_.positions(write_.shape, axis), box_.start[axis]);
  }
  int nearest(int axis) {
    return with(Op::minimum, with(Op::maximum, place(axis), 0), box_.extents[axis] - 1);
  }

  /// Outside the box it repeats its ends.
  int stretched_value() {
    const int value = write_.operands[1];
    if (is_uniform(program_, value)) return number_of(program_, value);
    std::vector<IndexMap::Link> walks;
    for (const IndexMap::Link& link : write_.as<prim::Update>()->region.links())
      if (!link.is_offset()) walks.push_back(link);
    std::ranges::sort(walks, {}, &IndexMap::Link::loop);

    prim::Gather gather{};
    std::vector operands{value};
    for (const auto& [axis, loop, step] : walks) {
      if (is_whole(axis)) {
        gather.map.add(loop, axis, step);
        if (step < 0) gather.map.add(loop, IndexMap::constant, box_.extents[axis] - 1);
        continue;
      }
      int index = nearest(axis);
      if (step < 0) index = with(Op::add, with(Op::multiply, index, -1), box_.extents[axis] - 1);
      gather.axes |= 1U << loop;
      operands.push_back(program_.cast(index, DType::int64));
    }
    if (gather.axes == 0) return program_.view(value, gather.map, write_.shape);
    return program_.add({gather, write_.type, write_.shape, std::move(operands)});
  }

  Program& program_;
  const Term write_;
  const Box& box_;
};

} // namespace

void inline_writes(Program& program) {
  for (int id = program.size() - 1; id >= 0; --id) {
    if (!suits_inlining(program, id)) continue;
    const std::optional<Box> box = Box::of(program, id);
    if (!box) continue;
    const int choice = ChoiceByPosition(program, id, *box).term();
    program[choice].rules.emplace_back("write-as-choice");
    program.replace(id, choice);
  }
}

} // namespace afx::jit
