#include "jit/program.hpp"

#include <utility>

namespace afx::jit {

int Program::add(Term term) {
  for (const int operand : term.operands) ++terms_[operand].uses;
  terms_.push_back(std::move(term));
  return size() - 1;
}

void Program::set_operands(int term, std::vector<int> operands) {
  for (const int operand : operands) ++terms_[operand].uses;
  std::vector<int> released = std::exchange(terms_[term].operands, std::move(operands));
  while (!released.empty()) {
    Term& operand = terms_[released.back()];
    released.pop_back();
    --operand.uses;
    if (!operand.is_live())
      released.insert(released.end(), operand.operands.begin(), operand.operands.end());
  }
}

const Shape& Program::domain_of(int term) const {
  const Term& t = terms_[term];
  if (t.form == Term::Form::reduce) return terms_[t.operands[0]].shape;
  return t.form == Term::Form::scatter ? terms_[t.operands[1]].shape : t.shape;
}

IndexMap Program::operand_map(int term, int operand, const IndexMap& at) const {
  if (terms_[term].form == Term::Form::view) return terms_[term].map.after(at);
  const Shape& shape = terms_[operand].shape;
  return shape == domain_of(term) ? at : IndexMap::broadcast(shape, domain_of(term)).after(at);
}

IndexMap Program::gathered_map(int term, const IndexMap& at, std::span<const int> loops) const {
  IndexMap map = terms_[term].map.after(at);
  auto loop = loops.begin();
  for (int axis = 0; loop != loops.end(); ++axis)
    if (contains(terms_[term].axes, axis)) map.add(axis, *loop++, 1);
  return map;
}

IndexMap Program::reduced_map(int term, const IndexMap& at, int first_loop) const {
  const Term& reduction = terms_[term];
  const Shape& input = terms_[reduction.operands[0]].shape;
  IndexMap kept;
  for (int axis = 0, result_axis = 0; axis < input.ndim(); ++axis) {
    if (input[axis] == 1 || contains(reduction.axes, axis)) continue;
    while (reduction.shape[result_axis] == 1) ++result_axis;
    kept.add(axis, result_axis++, 1);
  }
  IndexMap map = kept.after(at);
  for (int axis = 0; axis < input.ndim(); ++axis)
    if (contains(reduction.axes, axis)) map.add(axis, first_loop++, 1);
  return map;
}

Shape Program::reduced_extents(int term) const {
  const Shape& input = terms_[terms_[term].operands[0]].shape;
  Shape extents;
  for (int axis = 0; axis < input.ndim(); ++axis)
    if (contains(terms_[term].axes, axis)) extents.push_back(input[axis]);
  return extents;
}

IndexMap placed(const Shape& shape, AxisSet skipped) {
  IndexMap map;
  for (int axis = 0, loop = 0; axis < shape.ndim(); ++axis) {
    if (shape[axis] == 1) continue;
    while (contains(skipped, loop)) ++loop;
    map.add(axis, loop++, 1);
  }
  return map;
}

} // namespace afx::jit
