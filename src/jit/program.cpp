#include "jit/program.hpp"

#include <utility>

namespace afx::jit {

int Program::add(Term term) {
  for (const int operand : term.operands) ++terms_[operand].uses;
  terms_.push_back(std::move(term));
  return size() - 1;
}

int Program::apply(Op op, DType type, std::vector<int> operands) {
  Shape shape;
  for (const int operand : operands) shape = *broadcast(shape, terms_[operand].shape);
  return add({.form = Term::Form::apply,
              .type = type,
              .shape = shape,
              .operands = std::move(operands),
              .op = op});
}

int Program::integer(int64_t value, DType type) {
  IndexMap at_value;
  at_value.add(0, IndexMap::constant, std::abs(value));
  const int size = view(add({Term::Form::iota, DType::int64, std::abs(value) + 2}), at_value, {});
  return apply(Op::cast, type, {value < 0 ? apply(Op::negative, DType::int64, {size}) : size});
}

int Program::view(int term, IndexMap map, const Shape& shape) {
  return add({.form = Term::Form::view,
              .type = terms_[term].type,
              .shape = shape,
              .operands = {term},
              .map = std::move(map)});
}

int Program::reduce(ir::Reducer reducer, DType type, int term, AxisSet axes, const Shape& shape) {
  return add({.form = Term::Form::reduce,
              .type = type,
              .shape = shape,
              .operands = {term},
              .reducer = reducer,
              .axes = axes});
}

void Program::set_operands(int term, std::vector<int> operands) {
  for (const int operand : operands) {
    ++terms_[operand].uses;
    if (operand > term) is_in_order_ = false;
  }
  std::vector<int> released = std::exchange(terms_[term].operands, std::move(operands));
  while (!released.empty()) {
    Term& operand = terms_[released.back()];
    released.pop_back();
    --operand.uses;
    if (!operand.is_live())
      released.insert(released.end(), operand.operands.begin(), operand.operands.end());
  }
}

void Program::replace(int term, int replacement) {
  terms_[term].form = Term::Form::apply;
  terms_[term].op = Op::cast;
  set_operands(term, {replacement});
}

void Program::restore_order() {
  if (std::exchange(is_in_order_, true)) return;
  std::vector<Term> ordered;
  std::vector<int> moved(size(), none);
  // It recurses only through the terms that one rewrite added.
  const auto place = [&](const auto& self, int id) -> void {
    if (moved[id] != none) return;
    for (const int operand : terms_[id].operands) self(self, operand);
    if (moved[id] != none) return; // It is a result, and went with its solver.
    for (int last = id + terms_[id].result_count; id <= last; ++id) {
      moved[id] = count_of(ordered);
      ordered.push_back(terms_[id]);
    }
  };
  for (int id = 0; id < size(); ++id)
    if (terms_[id].form == Term::Form::guard) place(place, id);
  for (int id = 0; id < size(); ++id) place(place, id);

  terms_ = std::move(ordered);
  for (Term& term : terms_) term.uses = 0;
  for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) {
    if (term->destination != none) term->destination = moved[term->destination];
    for (int& operand : term->operands) {
      operand = moved[operand];
      if (term->is_live()) ++terms_[operand].uses;
    }
  }
}

bool Program::is_private(int term) const {
  const Term& t = terms_[term];
  return t.uses == 1 && !t.marks.wanted && !t.marks.unfused;
}

bool Program::are_aliases(int a, int b) const {
  const int first = terms_[a].memory.first_alias;
  return a == b || (first != none && first == terms_[b].memory.first_alias);
}

const Shape& Program::domain_of(int term) const {
  const Term& t = terms_[term];
  if (t.form == Term::Form::reduce || t.form == Term::Form::tally)
    return terms_[t.operands[0]].shape;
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

IndexMap aligned(const Shape& from, const Shape& to) {
  IndexMap loops;
  const IndexMap placement = placed(to);
  for (const IndexMap::Link& link : placement.links()) loops.add(link.loop, link.axis, 1);
  return placed(from).after(loops);
}

} // namespace afx::jit
