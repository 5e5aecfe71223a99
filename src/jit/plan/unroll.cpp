#include "jit/plan/unroll.hpp"

#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <map>

namespace afx::jit {
namespace {

using Form = ir::Value::Form;
using Role = ir::Operand::Role;
using prim::none;

constexpr int longest_unrolled = 4;
/// A double holds any product of so many floats.
constexpr int longest_unrolled_fold = 8;
/// A smaller nest costs its launch, and had better share its kernel with other shapes.
constexpr int64_t least_points = 64 * kibibyte;
constexpr int most_values = 256;
constexpr int most_accesses = 64;
constexpr int most_totals = 8;

/// The operation and the type in which a few steps of a fold give what its state would.
std::optional<std::pair<Op, DType>> as_chain(const ir::Value& fold) {
  using enum ir::Reducer;
  if (fold.reducer == min || fold.reducer == max)
    return {{fold.reducer == min ? Op::minimum : Op::maximum, fold.type}};
  if (gives_position(fold.reducer))
    return {{fold.reducer == argmin ? Op::less : Op::greater, DType::boolean}};
  if (fold.reducer == prod && !is_inexact(fold.type)) return {{Op::multiply, fold.type}};
  if (fold.reducer == prod && fold.type == DType::float32) return {{Op::multiply, DType::float64}};
  const bool is_nested = fold.source >= ir::first_serial_scope;
  if (fold.reducer == plain_sum || (fold.reducer == sum && (is_nested || !is_inexact(fold.type))))
    return {{Op::add, fold.type}};
  if ((fold.reducer == sum || fold.reducer == mean) && fold.type == DType::float32)
    return {{Op::add, DType::float64}};
  return std::nullopt;
}

/// Copies the work of a nest for each step of some neighbouring loops. Equal values become one.
class Unroller {
public:
  Unroller(Nest& nest, int first, int last)
      : nest_(nest), rolled_(nest), first_(first), last_(last), scope_(nest.loops[first].scope) {
    int64_t steps = 1;
    for (int loop = first; loop <= last; ++loop) steps *= nest.loops[loop].extent.pinned();
    steps_.resize(steps);
  }

  void run() && {
    nest_.values.clear();
    nest_.stores.clear();
    for (int step = 0; step < count_of(steps_); ++step) add_operands(step);
    for (const ir::Value& value : rolled_.values) {
      if (value.folds() && value.source == scope_) add_fold(value);
      else
        for (Step& step : steps_) step.values.push_back(add(in(step, value)));
    }
    for (const Step& step : steps_)
      for (ir::Store store : rolled_.stores) {
        if (&step != steps_.data() && step.operands[store.operand] == store.operand &&
            scope_ != ir::outer_scope)
          continue;
        store.operand = step.operands[store.operand];
        store.value = step.values[store.value];
        if (store.offset >= 0) store.offset = step.values[store.offset];
        nest_.stores.push_back(store);
      }
    for (int loop = last_; loop >= first_; --loop) erase_loop(nest_, loop);
  }

private:
  /// What the operands and the values of the rolled nest have become.
  struct Step {
    std::vector<int> operands;
    std::vector<int> values;
  };

  void add_operands(int step) {
    for (int i = 0; Nest::Access access : rolled_.accesses) {
      bool has_moved = false;
      for (int loop = last_, rest = step; loop >= first_; --loop) {
        const auto extent = static_cast<int>(rolled_.loops[loop].extent.pinned());
        has_moved = has_moved || (rest % extent != 0 && access.strides[loop] != 0);
        access.offset += rest % extent * access.strides[loop];
        rest /= extent;
      }
      steps_[step].operands.push_back(has_moved ? count_of(nest_.accesses) : i);
      if (has_moved) nest_.accesses.push_back(std::move(access));
      ++i;
    }
  }

  static ir::Value in(const Step& step, ir::Value value) {
    if (value.reads_operand()) value.source = step.operands[value.source];
    for (int& argument : value.arguments) argument = step.values[argument];
    return value;
  }

  int add(ir::Value value) {
    const auto [known, is_new] = numbered_.try_emplace(value, count_of(nest_.values));
    if (is_new) nest_.values.push_back(std::move(value));
    return known->second;
  }

  int applied(Op op, DType type, std::vector<int> arguments) {
    if (op == Op::cast && nest_.values[arguments[0]].type == type) return arguments[0];
    return add({.form = Form::apply, .type = type, .op = op, .arguments = std::move(arguments)});
  }

  int constant(int64_t value, DType type) {
    nest_.accesses.push_back(
        {Role::index, DType::int64, none, 0, value, std::vector<SymInt>(nest_.loops.size())});
    const int whole = add({Form::operand, DType::int64, count_of(nest_.accesses) - 1});
    return applied(Op::cast, type, {whole});
  }

  /// That of the first extreme value, or of the first NaN. The steps are in the order of positions.
  int position_of(Op beats, const ir::Value& fold) {
    const auto test = [&](Op op, std::vector<int> x) {
      return applied(op, DType::boolean, std::move(x));
    };
    int best = steps_[0].values[fold.arguments[0]];
    int position = steps_[0].values[fold.arguments[1]];
    for (const Step& step : std::span(steps_).subspan(1)) {
      const int x = step.values[fold.arguments[0]];
      const int is_first_nan =
          test(Op::logical_and, {test(Op::not_equal, {x, x}), test(Op::equal, {best, best})});
      const int wins = test(Op::logical_or, {test(beats, {x, best}), is_first_nan});
      best = applied(Op::where, nest_.values[x].type, {wins, x, best});
      position = applied(Op::where, fold.type, {wins, step.values[fold.arguments[1]], position});
    }
    return position;
  }

  void add_fold(const ir::Value& fold) {
    const auto [op, type] = *as_chain(fold);
    if (gives_position(fold.reducer)) {
      const int position = position_of(op, fold);
      for (Step& step : steps_) step.values.push_back(position);
      return;
    }
    int total = none;
    for (Step& step : steps_) {
      const int term = applied(Op::cast, type, {step.values[fold.arguments[0]]});
      total = total == none ? term : applied(op, type, {total, term});
      if (fold.is_running()) step.values.push_back(applied(Op::cast, fold.type, {total}));
    }
    if (fold.is_running()) return;
    // A sum starts from 0, and so is never -0.
    if (op == Op::add && is_inexact(type)) total = applied(op, type, {total, constant(0, type)});
    if (fold.reducer == ir::Reducer::mean) {
      const int share =
          applied(Op::divide, type, {constant(1, type), constant(count_of(steps_), type)});
      total = applied(Op::multiply, type, {total, share});
    }
    for (Step& step : steps_) step.values.push_back(applied(Op::cast, fold.type, {total}));
  }

  Nest& nest_;
  const Nest rolled_;
  int first_;
  int last_;
  int scope_;
  std::vector<Step> steps_;
  std::map<ir::Value, int> numbered_;
};

bool has_room_for(const Nest& nest, SymInt copies, int leeway = 1) {
  return copies * count_of(nest.values) <= leeway * most_values &&
         copies * count_of(nest.accesses) <= leeway * most_accesses;
}

/// Whether some large array lies along the loop, or is read again in each of its steps.
bool gains(const Nest& nest, int loop) {
  const SymInt large = nest.points_in(ir::outer_scope) / (4 * nest.loops[loop].extent);
  return std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    return access.role != Role::index && nest.reach(access) >= large &&
           (nest.fastest_loop(access) == loop || nest.movement(access)[loop] == 0);
  });
}

void try_make_record(Nest& nest, std::span<const int> fields, int loop) {
  const Nest::Access& lowest = nest.accesses[fields[0]];
  const int width = count_of(fields);
  if (lowest.strides[loop] != width) return;
  for (int position = 1; position < width; ++position)
    if (nest.accesses[fields[position]].strides != lowest.strides ||
        nest.accesses[fields[position]].offset != lowest.offset + position)
      return;
  SymInt distance = lowest.offset;
  for (int other = 0; other < count_of(nest.loops); ++other)
    if (other != loop) distance = gcd(distance, lowest.strides[other]);
  const auto alignment =
      static_cast<int>(gcd(distance * size_of(lowest.type), lowest.alignment).pinned());
  for (int position = 0; position < width; ++position)
    nest.accesses[fields[position]].field = {fields[0], position, width, alignment};
}

} // namespace

void unroll_short_folds(Nest& nest, const Target& target) {
  if (nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) < least_points ||
      ir::has_partial_reductions(nest.stores))
    return;
  while (nest.loops.back().scope != ir::outer_scope) {
    const int scope = nest.loops.back().scope;
    const auto loops = static_cast<int>(std::ranges::count(nest.loops, scope, &Nest::Loop::scope));
    const auto is_in_the_way = [&](const ir::Value& value) {
      if (!value.folds() || value.source != scope) return false;
      // A CPU does not vectorise the chain that finds a position.
      if (gives_position(value.reducer)) return loops > 1 || !target.is_gpu;
      const auto chain = as_chain(value);
      return !chain || (*chain == std::pair(Op::add, DType::float64) &&
                        value.type == DType::float32 && !target.has_fast_doubles);
    };
    // A thread group for so few steps would spend all its time on merging.
    constexpr int leeway_of_shortest = 3;
    const SymInt steps = nest.points_in(scope);
    if (loops == count_of(nest.loops) || steps > longest_unrolled_fold ||
        !(has_room_for(nest, steps) ||
          (steps <= longest_unrolled && has_room_for(nest, steps, leeway_of_shortest))) ||
        std::ranges::any_of(nest.values, is_in_the_way))
      break;
    Unroller(nest, count_of(nest.loops) - loops, count_of(nest.loops) - 1).run();
  }
  simplify_loops(nest);
}

void unroll_short_loops(Nest& nest, const Target& target) {
  // Chunks and rolled loops work on the loops as they are. A reduction must add alike everywhere.
  const bool reduces = last_loop(nest, ir::inner_scope) >= 0;
  if ((!reduces && (target.is_stepwise() || target.repeats != Repeats::no)) ||
      nest.is_sequential() || !nest.frame.slabs.empty() ||
      ir::has_partial_reductions(nest.stores) ||
      nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) < least_points)
    return;
  for (int loop = last_loop(nest, ir::outer_scope); loop >= 0; --loop) {
    const SymInt extent = nest.loops[loop].extent;
    const int others = last_loop(nest, ir::inner_scope) >= 0 ? 1 : last_loop(nest, ir::outer_scope);
    if (others > 0 && extent <= longest_unrolled && has_room_for(nest, extent) &&
        extent * std::ranges::count_if(nest.values, &ir::Value::is_total) <= most_totals &&
        gains(nest, loop))
      Unroller(nest, loop, loop).run();
  }
  simplify_loops(nest);
}

void find_records(Nest& nest, int loop) {
  const std::vector<Nest::Access>& accesses = nest.accesses;
  for (int first = 0; first < count_of(accesses); ++first) {
    const Nest::Access& start = accesses[first];
    std::vector<int> alike;
    for (int i = 0; i < count_of(accesses); ++i)
      if (accesses[i].role == start.role && accesses[i].term == start.term &&
          accesses[i].grain == 0)
        alike.push_back(i);
    if (start.role == Role::index || alike.size() < 2 || alike[0] != first ||
        start.strides[loop] < 2 || start.strides[loop] > count_of(alike))
      continue;

    // The order is only a guess, which the comparisons of the offsets guard.
    std::ranges::sort(alike, {}, [&](int i) { return accesses[i].offset.hint(); });
    const auto width = static_cast<std::size_t>(start.strides[loop].pinned());
    for (std::span<const int> rest = alike; rest.size() >= width; rest = rest.subspan(width))
      try_make_record(nest, rest.first(width), loop);
  }
}

} // namespace afx::jit
