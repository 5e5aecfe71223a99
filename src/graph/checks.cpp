#include "graph/checks.hpp"

#include "graph/evaluate.hpp"
#include "graph/transfer.hpp"
#include "runtime/lock.hpp"
#include "support/number.hpp"

#include <afx/ops/run.hpp>

#include <algorithm>

namespace afx::graph {

using CheckList = std::vector<std::shared_ptr<Check>>;

/// In order, and without those that have passed.
Checks union_of(std::span<const Checks> lists) {
  CheckList all;
  for (const Checks& list : lists)
    for (const auto& check : *list)
      if (!check->has_passed() && !std::exchange(check->is_listed, true)) all.push_back(check);
  for (const auto& check : all) check->is_listed = false;
  return all.empty() ? nullptr : std::make_shared<const CheckList>(std::move(all));
}

void Check::settle(const Number& word) {
  code = number_as<int64_t>(word);
  status = {};
}

void Check::stand_for(std::span<const Value> values, const Checks& inherited) {
  const Checks all = checks_of(values);
  status = {};
  if (all == nullptr) return;
  std::ranges::copy_if(*all, std::back_inserter(parts), [&](const auto& check) {
    return inherited == nullptr || std::ranges::count(*inherited, check) == 0;
  });
}

bool Check::has_passed() const {
  return status.get() == nullptr && code == 0 && std::ranges::all_of(parts, &Check::has_passed);
}

Checks merged(const Checks& a, const Checks& b) {
  if (a == nullptr || a == b) return b;
  return b == nullptr ? a : union_of(std::array{a, b});
}

Checks checks_of(std::span<const Value> values) {
  SmallVector<Checks, 4> lists;
  for (const Value& value : values)
    if (value->checks != nullptr && (lists.empty() || lists.back() != value->checks))
      lists.push_back(value->checks);
  if (lists.size() > 1) return union_of({lists.data(), lists.size()});
  return lists.empty() ? nullptr : lists.front();
}

std::shared_ptr<Check> add_check(std::span<const Value> values, Value status,
                                 std::function<void(int64_t)> raise) {
  const runtime::Lock lock;
  status->checks = nullptr;
  const auto list = std::make_shared<const CheckList>(
      1, std::make_shared<Check>(Check{std::move(status), std::move(raise)}));
  for (const Value& value : values)
    value->checks = own_part(value)->checks = merged(value->checks, list);
  return list->front();
}

SmallVector<std::shared_ptr<Check>> open_checks(std::span<const Value> values) {
  SmallVector<std::shared_ptr<Check>> open;
  for (const Value& x : values) {
    if (x->checks == nullptr) continue;
    for_each_check(*x->checks, [&](const auto& check) {
      if (check->status.get() != nullptr && check->status->device == values[0]->device)
        open.push_back(check);
    });
  }
  return open;
}

void settle_checks(const Value& x) {
  const runtime::Lock lock;
  const Checks checks = x->checks;
  if (checks == nullptr) return;
  evaluate(x);
  SmallVector<std::shared_ptr<Check>> all;
  for_each_check(*checks, [&](const auto& check) { all.push_back(check); });
  for (const auto& check : all) {
    if (const Value status = check->status; status.get() != nullptr) {
      Number word = cast_number(0, status->type);
      download(status, word.bits.data());
      check->settle(word);
    }
    if (check->code != 0) {
      x->checks = std::make_shared<const CheckList>(1, check);
      return;
    }
  }
  x->checks = nullptr;
}

} // namespace afx::graph

void afx::detail::verify(const Value& x) {
  const runtime::Lock lock;
  const Value& own = graph::own_part(x);
  graph::settle_checks(own);
  if (own->checks != nullptr) own->checks->front()->raise(own->checks->front()->code);
}
