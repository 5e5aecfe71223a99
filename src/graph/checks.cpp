#include "graph/checks.hpp"

#include "graph/build.hpp"
#include "runtime/context.hpp"

#include <algorithm>

namespace afx::graph {
namespace {

std::uint64_t visits = 0;

template <class T> std::shared_ptr<T> made(T&& value) {
  return std::allocate_shared<T>(runtime::Recycler<T>(), std::forward<T>(value));
}

void list_check(const std::shared_ptr<Check>& check, CheckList& list) {
  if (std::exchange(check->visit, visits) == visits) return;
  for (const std::shared_ptr<Check>& part : check->parts) list_check(part, list);
  if (check->is_open || check->code != 0) list.push_back(check);
}

void list_set(const Checks& set, CheckList& list) {
  if (set == nullptr || std::exchange(set->visit, visits) == visits) return;
  for (const Checks& half : set->halves) list_set(half, list);
  for (const std::shared_ptr<Check>& check : set->own) list_check(check, list);
}

bool visit_status(const Check& check, const std::function<void(const Value&)>& visit) {
  bool is_pending = check.status.get() != nullptr && check.status->is_pending();
  if (is_pending) visit(check.status);
  for (const std::shared_ptr<Check>& part : check.parts) is_pending |= visit_status(*part, visit);
  return is_pending;
}

bool visit_statuses(const Checks& set, const std::function<void(const Value&)>& visit) {
  if (set == nullptr || !set->has_pending_status) return false;
  if (std::exchange(set->visit, visits) == visits) return true;
  bool is_pending = false;
  for (const Checks& half : set->halves) is_pending |= visit_statuses(half, visit);
  for (const std::shared_ptr<Check>& check : set->own) is_pending |= visit_status(*check, visit);
  return set->has_pending_status = is_pending;
}

} // namespace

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
  constexpr int greatest_depth = 128;
  const auto is_half_of = [](const Checks& half, const Checks& whole) {
    return half == nullptr || half == whole || half == whole->halves[0] || half == whole->halves[1];
  };
  if (b == nullptr || (a != nullptr && is_half_of(b, a))) return a;
  if (is_half_of(a, b)) return b;
  Checks both =
      made(CheckSet{.halves = {a, b},
                    .depth = 1 + std::max(a->depth, b->depth),
                    .size = 1 + std::max(a->size, b->size),
                    .has_pending_status = a->has_pending_status || b->has_pending_status});
  if (both->depth < greatest_depth) return both;
  CheckList all = listed(both);
  if (all.empty()) return nullptr;
  return made(
      CheckSet{.own = {std::make_move_iterator(all.begin()), std::make_move_iterator(all.end())},
               .size = std::ssize(all),
               .has_pending_status = both->has_pending_status});
}

Checks only(std::shared_ptr<Check> check) {
  CheckSet set{.has_pending_status = check->status.get() != nullptr};
  set.own.push_back(std::move(check));
  return made(std::move(set));
}

CheckList listed(const Checks& checks) {
  CheckList list;
  ++visits;
  list_set(checks, list);
  return list;
}

void for_each_pending_status(const Checks& checks, const std::function<void(const Value&)>& visit) {
  ++visits;
  visit_statuses(checks, visit);
}

std::shared_ptr<Check> add_check(std::span<const Value> values, Value status,
                                 std::function<void(int64_t)> raise) {
  const runtime::Lock lock;
  status->checks = nullptr;
  const Device device = status->device;
  const Checks set = only(made(Check{std::move(raise), device, std::move(status)}));
  for (const Value& value : values)
    value->checks = own_part(value)->checks = merged(value->checks, set);
  return set->own.front();
}

Value with_index_check(const Value& indices, int64_t extent, std::function<void(int64_t)> raise) {
  const runtime::Lock lock;
  const auto check = made(Check{.raise = std::move(raise),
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
