#include "jit/codegen/skipping.hpp"

#include "jit/codegen/lane_routines.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace afx::jit {
namespace {

using fmt::format;

/// Whether it must be made even if its user is skipped: another needs it, or it checks an index.
bool is_needed_anyway(const LaneLoops& loops, int v) {
  const ir::Value& value = loops.kernel().values[v];
  const auto uses_it = [&](const ir::Value& user) {
    return std::ranges::count(user.arguments, v) > 0;
  };
  return loops.is_made(v) || value.folds() || value.op == Op::checked_index ||
         std::ranges::count_if(loops.kernel().values, uses_it) > 1;
}

void make_what_is_needed_anyway(LaneLoops& loops, int v) {
  const ir::Value& value = loops.kernel().values[v];
  if (value.is_leaf()) return;
  if (is_needed_anyway(loops, v)) return loops.make(v);
  for (const int argument : value.arguments) make_what_is_needed_anyway(loops, argument);
}

bool is_worth_skipping(const LaneLoops& loops, int v) {
  const ir::Value& value = loops.kernel().values[v];
  return loops.varies(v) && !is_needed_anyway(loops, v) &&
         (has_vector_routine(value) || std::ranges::any_of(value.arguments, [&](int argument) {
            return is_worth_skipping(loops, argument);
          }));
}

/// Makes `v` and writes its use, both under a condition.
template <class Use> void make_if(LaneLoops& loops, const std::string& condition, int v, Use use) {
  make_what_is_needed_anyway(loops, v);
  loops.write_if(condition, [&] {
    loops.make(v);
    use();
  });
}

} // namespace

bool try_choose_under_mask(LaneLoops& loops, int v) {
  const std::vector<int>& arguments = loops.kernel().values[v].arguments;
  const int condition = arguments[0];
  const int chosen = arguments[1];
  const int other = arguments[2];
  if (!loops.varies(condition) || !is_worth_skipping(loops, chosen)) return false;
  loops.make(condition);
  loops.add_before_loop(format("Pack<{}, W> chosen{};", loops.type_of(chosen), v));
  make_if(loops, format("any_lane(n, {})", loops.as_packs({condition})), chosen,
          [&] { loops.add_to_loop(format("chosen{}[l] = {};", v, loops.use(chosen))); });
  loops.make(other);
  loops.define(v, format("where({}, chosen{}[l], {})", loops.use(condition), v, loops.use(other)));
  return true;
}

bool try_sum_under_mask(LaneLoops& loops, int v) {
  using enum ir::Reducer;
  const ir::Value& total = loops.kernel().values[v];
  const ir::Value& term = loops.kernel().values[total.arguments[0]];
  if (!total.is_total() ||
      (total.reducer != sum && total.reducer != plain_sum && total.reducer != mean) ||
      term.form != ir::Value::Form::apply || term.op != Op::where ||
      !loops.varies(term.arguments[1]))
    return false;
  const int condition = term.arguments[0];
  const int filler = term.arguments[2];
  if (loops.varies(condition) || loops.varies(filler)) return false;
  loops.make(condition);
  loops.make(filler);
  make_if(loops, format("v{} || cast<bool>(v{})", condition, filler), total.arguments[0],
          [&] { loops.accumulate(v); });
  return true;
}

} // namespace afx::jit
