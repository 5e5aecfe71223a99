#include "graph/checks.hpp"

#include "graph/build.hpp"
#include "graph/observe.hpp"
#include "runtime/context.hpp"

#include <algorithm>

namespace afx::graph {
namespace {

std::uint64_t visits = 0;

template <class T, class... Arguments> std::shared_ptr<T> made(Arguments&&... arguments) {
  return std::allocate_shared<T>(runtime::Recycler<T>(), std::forward<Arguments>(arguments)...);
}

/// Shows `visit` each set within one, in order, unless the current walk has met it already. It
/// looks into the halves of those for which that returns true.
template <class Visit> void walk(const Checks& whole, Visit visit) {
  for (SmallVector<CheckSet*> open{whole.get()}; !open.empty();) {
    CheckSet* const set = open.back();
    open.pop_back();
    if (set != nullptr && std::exchange(set->visit, visits) != visits && visit(*set))
      open.insert(open.end(), {set->halves[1].get(), set->halves[0].get()});
  }
}

void list_check(const std::shared_ptr<Check>& check, CheckList& list) {
  if (std::exchange(check->visit, visits) == visits) return;
  for (const std::shared_ptr<Check>& part : check->parts) list_check(part, list);
  if (check->is_open || check->code != 0) list.push_back(check);
}

void list_set(const Checks& whole, CheckList& list) {
  walk(whole, [&](const CheckSet& set) {
    if (set.check != nullptr) list_check(set.check, list);
    return set.check == nullptr;
  });
}

bool visit_status(const Check& check, const std::function<void(const Value&)>& visit) {
  bool is_pending = check.status.get() != nullptr && check.status->is_pending();
  if (is_pending) visit(check.status);
  for (const std::shared_ptr<Check>& part : check.parts) is_pending |= visit_status(*part, visit);
  return is_pending;
}

/// Moves out the halves of a set, and of those below it that `descends` picks, without recursion.
template <class Test> void dismantle(CheckSet& whole, Test descends) {
  SmallVector<Checks, 8> open;
  const auto take_halves = [&](CheckSet& set) {
    for (Checks& half : set.halves)
      if (Checks taken = std::move(half); taken != nullptr && descends(taken))
        open.push_back(std::move(taken));
  };
  for (take_halves(whole); !open.empty();) {
    const Checks set = std::move(open.back());
    open.pop_back();
    take_halves(*set);
  }
}

} // namespace

CheckSet::CheckSet(std::shared_ptr<Check> one)
    : check(std::move(one)), has_pending_status(check->status.get() != nullptr) {}

CheckSet::CheckSet(Checks first, Checks second)
    : halves{std::move(first), std::move(second)},
      depth(1 + std::max(halves[0]->depth, halves[1]->depth)),
      has_pending_status(halves[0]->has_pending_status || halves[1]->has_pending_status) {}

CheckSet::~CheckSet() {
  if (halves[0] != nullptr)
    dismantle(*this, [](const Checks& half) { return half.use_count() == 1; });
}

void Check::settle(int64_t read) {
  code = read;
  is_open = false;
  status = {};
  if (code == 0) word = {}; // Otherwise its node may yet be computed again, and report again.
}

void Check::stand_for(std::span<const Value> values, const Checks& inherited) {
  Checks all;
  for (const Value& value : values) all = merged(all, value->checks);
  settle(0);
  ++visits;
  CheckList known;
  list_set(inherited, known);
  list_set(all, parts);
}

Checks merged(const Checks& a, const Checks& b) {
  const auto is_in = [](const Checks& part, const Checks& whole) {
    return part == whole || part == whole->halves[0] || part == whole->halves[1];
  };
  if (b == nullptr || b->depth == 0) return a;
  if (a == nullptr || a->depth == 0 || is_in(a, b)) return b;
  return is_in(b, a) ? a : made<CheckSet>(a, b);
}

void clear(const Checks& checks) {
  const auto empty = [](const Checks& set) {
    set->check = nullptr;
    set->has_pending_status = false;
    return std::exchange(set->depth, 0) > 0;
  };
  if (empty(checks)) dismantle(*checks, empty);
}

Checks only(std::shared_ptr<Check> check) { return made<CheckSet>(std::move(check)); }

CheckList listed(const Checks& checks) {
  CheckList list;
  ++visits;
  list_set(checks, list);
  return list;
}

void for_each_pending_status(const Checks& checks, const std::function<void(const Value&)>& visit) {
  if (!checks->has_pending_status) return;
  SmallVector<CheckSet*> sets;
  bool is_pending = false;
  ++visits;
  walk(checks, [&](CheckSet& set) {
    if (!set.has_pending_status) return false;
    sets.push_back(&set);
    if (set.check != nullptr) is_pending |= visit_status(*set.check, visit);
    return true;
  });
  if (!is_pending)
    for (CheckSet* set : sets) set->has_pending_status = false;
}

std::shared_ptr<Check> add_check(std::span<const Value> values, Value status,
                                 std::function<void(int64_t)> raise) {
  const runtime::Lock lock;
  status->checks = nullptr;
  const Device device = status->device;
  const Checks set = only(made<Check>(Check{std::move(raise), device, std::move(status)}));
  for (const Value& value : values)
    value->checks = own_part(value)->checks = merged(value->checks, set);
  return set->check;
}

Value checked(const Value& x, const Value& status, const std::function<void(int64_t)>& raise) {
  return observe(whole::Check{raise}, {x, status}, [&] {
    Value result = copy(x);
    add_check({&result, 1}, copy(status), raise);
    return result;
  });
}

Value with_index_check(const Value& indices, int64_t extent, std::function<void(int64_t)> raise) {
  if (is_observed(indices))
    return observe(whole::IndexCheck{extent, raise}, {indices},
                   [&] { return with_index_check(indices, extent, raise); });
  const runtime::Lock lock;
  const auto check =
      made<Check>(Check{.raise = std::move(raise),
                        .device = indices->device,
                        .word = runtime::context(indices->device).status_words.take()});
  Value safe = apply(
      {Op::checked_index, DType::int64},
      std::array<Argument, 3>{indices, extent, std::bit_cast<int64_t>(check->word.address())});
  Node& checker = *own_part(safe);
  if (!checker.is_pending()) return safe; // This process has none of them.
  checker.marks.is_unchecked = true;
  checker.note().check = check;
  check->checker = &checker;
  safe->checks = checker.checks = merged(safe->checks, only(check));
  return safe;
}

void mark_checked(Node& checker) {
  checker.marks.is_unchecked = false;
  if (checker.notes != nullptr) checker.notes->check->checker = nullptr;
}

void leave_orphan(Node& checker) {
  mark_checked(checker);
  checker.checks = nullptr;
  if (checker.notes == nullptr || checker.notes->check.use_count() == 1) return;
  Value twin(new Node(checker.type, checker.shape, checker.device));
  twin->define(Form(checker.form), Inputs(checker.inputs));
  checker.notes->check->orphan = std::move(twin);
}

} // namespace afx::graph
