#include "transforms/loops/finder.hpp"

#include "support/fields.hpp"
#include "transforms/tape.hpp"

namespace afx::transforms {
namespace {

/// In entries. A shorter inner loop becomes part of the body of the loop around it.
constexpr int least_run = 256;
constexpr int longest_period = 1024;
/// How many periods later a value may be read.
constexpr int greatest_age = 3;

template <class Own>
constexpr bool is_kernel_work =
    detail::OneOf<Own, prim::Iota, prim::Statement, prim::Call, prim::View, prim::Gather,
                  prim::Concatenate, prim::Reduce, prim::Update, whole::Reshape, whole::Statistic,
                  whole::Roll, whole::Pad, whole::StopGradient>;

bool is_same_number(const Number& a, const Number& b) {
  return a.type == b.type && a.bits == b.bits;
}

template <class Own> bool are_equal(const Own& a, const Own& b) {
  if constexpr (std::same_as<Own, prim::Statement>)
    return a.code == b.code && std::ranges::equal(a.numbers, b.numbers, is_same_number);
  else if constexpr (std::same_as<Own, whole::Pad>)
    return a.before == b.before && is_same_number(a.filler, b.filler);
  else if constexpr (std::same_as<Own, whole::Statistic>)
    return a.reduction == b.reduction && a.axes == b.axes && a.ddof == b.ddof;
  else if constexpr (std::same_as<Own, whole::Roll>) return a.axis == b.axis && a.shift == b.shift;
  else if constexpr (std::is_empty_v<Own>) return true;
  else return fields_of(a) == fields_of(b);
}

/// Takes the offsets out of a map.
SmallVector<int64_t, Shape::max_ndim> take_offsets(IndexMap& map) {
  SmallVector<int64_t, Shape::max_ndim> offsets(Shape::max_ndim);
  IndexMap steps;
  for (const IndexMap::Link& link : map.links())
    if (link.is_offset()) offsets[link.axis] = link.step.hint();
    else steps.append(link.axis, link.loop, link.step.hint());
  map = std::move(steps);
  return offsets;
}

/// Of the operations of three iterations in a row.
template <class Own> Likeness compared(Own a, Own b, Own c) {
  bool is_even = true;
  const auto take_out = [&](IndexMap& x, IndexMap& y, IndexMap& z) {
    const auto first = take_offsets(x);
    const auto second = take_offsets(y);
    const auto third = take_offsets(z);
    for (std::size_t axis = 0; axis < first.size(); ++axis)
      is_even = is_even && third[axis] - second[axis] == second[axis] - first[axis];
  };
  if constexpr (requires { a.map; }) take_out(a.map, b.map, c.map);
  if constexpr (requires { a.region; }) take_out(a.region, b.region, c.region);
  if constexpr (std::same_as<Own, prim::Statement>) {
    is_even = are_equal(a, b) && are_equal(b, c);
    a.numbers = b.numbers = c.numbers = {};
  }
  if (!are_equal(a, b) || !are_equal(b, c)) return Likeness::different;
  return is_even ? Likeness::even : Likeness::uneven;
}

/// Whether a loop can have the entry, and a history for each of its operands.
bool suits_loop(const Tape& tape, int entry) {
  return std::visit([]<class Own>(const Own&) { return is_kernel_work<Own>; },
                    *tape[entry].operation) &&
         std::ranges::all_of(tape.uses_of(entry), [&](Tape::Use use) {
           const Spec& spec = tape.spec_of(use.variable);
           return spec.partition == nullptr && spec.shape.ndim() < Shape::max_ndim &&
                  spec.shape.elements() > 0;
         });
}

/// Whether each operand is always the same array, or moves on by an iteration each time.
bool has_regular_operands(const Tape& tape, int entry, int period) {
  const std::span<const Tape::Use> own = tape.uses_of(entry);
  const std::span<const Tape::Use> previous = tape.uses_of(entry - period);
  const std::span<const Tape::Use> earliest = tape.uses_of(entry - 2 * period);
  if (own.size() != previous.size() || own.size() != earliest.size()) return false;
  const int first = tape[entry].first_variable;
  const int stride = first - tape[entry - period].first_variable;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const int moved = own[i].variable - previous[i].variable;
    const Tape::Variable& a = tape.variables()[own[i].variable];
    const Tape::Variable& b = tape.variables()[previous[i].variable];
    if (moved != previous[i].variable - earliest[i].variable || a.spec != b.spec ||
        a.varies != b.varies || a.identity != b.identity ||
        (moved != 0 && (moved != stride || first - own[i].variable > greatest_age * stride)))
      return false;
  }
  return true;
}

/// The entry of the last period before which the least is alive. Of those it is the nearest before
/// the largest statement, so that the small writes that follow that stay in its iteration.
int best_start(const Tape& tape, int period) {
  const int first = tape.size() - period;
  const int stride = tape.first_variable(tape.size()) - tape.first_variable(first);
  std::vector<int> lifetimes(stride);
  int largest = 0;
  int64_t most = 0;
  for (int entry = first; entry < tape.size(); ++entry) {
    int64_t work = 0;
    for (std::size_t i = 0; const Tape::Use use : tape.inputs_of(entry)) {
      const int maker = tape.variables()[use.variable].maker;
      work += tape.spec_of(use.variable).bytes();
      if (use.variable == tape.inputs_of(entry - period)[i++].variable || maker == none) continue;
      int& lifetime = lifetimes[use.variable % stride];
      lifetime = std::max(lifetime, entry - maker);
    }
    if (std::holds_alternative<prim::Statement>(*tape[entry].operation) && work > most) {
      most = work;
      largest = entry - first;
    }
  }
  std::vector<double> costs(period);
  for (int entry = first; entry < tape.size(); ++entry)
    for (const Tape::Use use : tape.results_of(entry))
      for (int step = 1; step <= lifetimes[use.variable % stride]; ++step)
        costs[(entry - first + step) % period] += 64.0 + tape.spec_of(use.variable).bytes();
  int best = largest;
  for (int back = 1; back < period; ++back)
    if (const int phase = (largest - back + period) % period; costs[phase] < costs[best])
      best = phase;
  return first + best;
}

} // namespace

bool is_same(const Operation& a, const Operation& b) {
  return a.index() == b.index() && std::visit(
                                       [&]<class Own>(const Own& own) {
                                         if constexpr (is_kernel_work<Own>)
                                           return are_equal(own, *std::get_if<Own>(&b));
                                         else return false;
                                       },
                                       a);
}

Likeness likeness_of(const Tape& tape, int entry, int period) {
  const Operation* const a = tape[entry - 2 * period].operation;
  const Operation* const b = tape[entry - period].operation;
  const Operation* const c = tape[entry].operation;
  if (a->index() != c->index() || b->index() != c->index() ||
      tape[entry].settings != tape[entry - period].settings ||
      !has_regular_operands(tape, entry, period))
    return Likeness::different;
  if (a == b && b == c) return Likeness::even;
  return std::visit(
      [&]<class Own>(const Own& own) {
        if constexpr (is_kernel_work<Own>)
          return compared(std::get<Own>(*a), std::get<Own>(*b), own);
        else return Likeness::different;
      },
      *c);
}

void LoopFinder::restart(int entry) {
  *this = {};
  first_ = entry;
}

int LoopFinder::period_of_next(const Tape& tape) {
  const int end = tape.size();
  if (!suits_loop(tape, end - 1)) restart(end);
  if (period_ > 0 && likeness_of(tape, end - 1, period_) == Likeness::different) period_ = 0;

  const int run = end - first_;
  if (period_ == 0 && run >= least_run && end >= next_search_) {
    next_search_ = end + std::min(run / 8, least_run);
    for (int period = 1; period <= std::min(run / 3, longest_period) && period_ == 0; ++period) {
      const int oldest = end - std::max(period, least_run - 2 * period);
      int entry = end - 1;
      while (entry >= oldest && likeness_of(tape, entry, period) != Likeness::different) --entry;
      if (entry < oldest) period_ = period;
    }
    if (period_ > 0) start_ = best_start(tape, period_);
  }
  return period_ > 0 && (end - start_) % period_ == 0 ? period_ : 0;
}

} // namespace afx::transforms
