// vmap: the function runs on the first row, and its tape is repeated with a leading axis.

#include "graph/write.hpp"
#include "transforms/algebra.hpp"
#include "transforms/replay.hpp"
#include "transforms/rules/rules.hpp"
#include "transforms/transforms.hpp"

namespace afx::transforms {
namespace {

int64_t common_rows(const Values& xs) {
  if (xs.empty()) throw ValueError("vmap: the arguments hold no array");
  for (const Value& x : xs) {
    if (x->shape.ndim() == 0) throw ShapeError("vmap: shape () has no rows");
    if (x->shape[0] != xs[0]->shape[0])
      fail<ShapeError>("vmap: shapes {} and {} differ in their first axis", text(xs[0]->shape),
                       text(x->shape));
  }
  return xs[0]->shape[0];
}

Values rows_at(const Values& xs, int64_t row) {
  Values rows;
  for (const Value& x : xs)
    rows.push_back(x->shape[0] > 0 ? row_of(x, row)
                                   : zeros(x->type, without_rows(x->shape), x->device));
  return rows;
}

Values all_at_once(const Tape& tape, const Values& xs, int64_t rows) {
  Values values = tape.held;
  std::ranges::copy(xs, values.begin());
  const auto has_rows = [&](int variable) { return tape.variables()[variable].is_tracked; };
  Replay replay(tape, values, {0, tape.size()}, tape.results());
  replay.run(tape.checkpoints(), [&](int entry) {
    if (!has_rows(tape.results_of(entry)[0].variable)) return replay.repeat(entry);
    Step step = replay.take_step(entry);
    for (int i = 0; const Tape::Use use : tape.inputs_of(entry))
      step.inputs[i++].varies = has_rows(use.variable);
    replay.give(entry, map_rule(std::move(step), rows));
  });
  Values results;
  for (const int variable : tape.results()) {
    const Value& y = values[variable];
    results.push_back(has_rows(variable) ? y : broadcasted(y, joined(rows, y->shape)));
  }
  return results;
}

} // namespace

Value row_of(const Value& x, int64_t row) { return indexed(x, std::array{detail::Index(row)}); }

Values row_by_row(int64_t rows, Values first, const std::function<Values(int64_t)>& results_for) {
  Values stacks;
  for (const Value& y : first) stacks.push_back(zeros(y->type, joined(rows, y->shape), y->device));
  for (int64_t row = 0; row < rows; ++row) {
    Values results = row == 0 ? std::exchange(first, {}) : results_for(row);
    if (results.size() != stacks.size())
      fail<ShapeError>("vmap: rows 0 and {} give {} and {} arrays", row, stacks.size(),
                       results.size());
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      const Shape shape = without_rows(stacks[i]->shape);
      if (results[i]->shape != shape)
        fail<ShapeError>("vmap: rows 0 and {} give shapes {} and {}", row, text(shape),
                         text(results[i]->shape));
      if (shape.elements() == 0) continue;
      IndexMap region;
      region.add(0, IndexMap::constant, row);
      for (int axis = 0; axis < shape.ndim(); ++axis)
        if (shape[axis] != 1) region.add(axis + 1, axis, 1);
      stacks[i] = graph::overwritten(std::move(stacks[i]), region, shape, std::move(results[i]));
      treat_as_assigned(stacks[i]);
    }
  }
  return stacks;
}

Values map_rows(const Function& f, const Values& xs) {
  const int64_t rows = common_rows(xs);
  const int64_t draws = graph::draws_of_thread();
  Values first = rows_at(xs, 0);
  Tape tape(Tape::Purpose::map, f, first);
  // Then the other rows may take other branches, or other random numbers.
  if (rows <= 1 || tape.depends_on_values() || graph::draws_of_thread() != draws)
    return row_by_row(rows, std::move(first), [&](int64_t row) { return f(rows_at(xs, row)); });
  first.clear();
  tape.bar("this array was made inside vmap, and has only one of its rows; return it from the "
           "function");
  return all_at_once(tape, xs, rows);
}

} // namespace afx::transforms
