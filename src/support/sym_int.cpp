#include "support/sym_int.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace afx {
namespace {

constinit thread_local SizeTape* recording = nullptr;

constexpr bool is_test(SizeOp op) { return op == SizeOp::equal || op == SizeOp::less; }

constexpr int64_t saturated(bool is_negative) { return is_negative ? -INT64_MAX : INT64_MAX; }

/// It is defined for all operands, since a tape may be run on sizes that a later guard refuses.
inline int64_t outcome_of(SizeOp op, int64_t a, int64_t b) {
  const auto positive = [&] { return std::clamp<std::uint64_t>(a, 0, std::uint64_t{1} << 62); };
  int64_t result = 0;
  switch (op) {
  case SizeOp::add: return __builtin_add_overflow(a, b, &result) ? saturated(a < 0) : result;
  case SizeOp::subtract: return __builtin_sub_overflow(a, b, &result) ? saturated(a < 0) : result;
  case SizeOp::multiply:
    return __builtin_mul_overflow(a, b, &result) ? saturated((a < 0) != (b < 0)) : result;
  case SizeOp::divide: return b == 0 ? 0 : a / b;
  case SizeOp::remainder: return b == 0 ? 0 : a % b;
  case SizeOp::min: return std::min(a, b);
  case SizeOp::max: return std::max(a, b);
  case SizeOp::gcd: return std::gcd(a, b);
  case SizeOp::bit_ceil: return static_cast<int64_t>(std::bit_ceil(positive()));
  case SizeOp::bit_floor: return static_cast<int64_t>(std::bit_floor(positive()));
  case SizeOp::equal: return a == b ? 1 : 0;
  case SizeOp::less: return a < b ? 1 : 0;
  }
  return result;
}

} // namespace

int64_t SymInt::pinned() const {
  if (slot_ != no_slot) holds(SizeOp::equal, *this, hint_);
  return hint_;
}

SymInt SymInt::combine(SizeOp op, SymInt a, SymInt b) {
  const int64_t outcome = outcome_of(op, a.hint_, b.hint_);
  if ((a.slot_ == no_slot && b.slot_ == no_slot) || recording == nullptr) return outcome;
  if (a.slot_ == b.slot_ && (op == SizeOp::min || op == SizeOp::max)) return a;
  if (a.slot_ > b.slot_ && (op == SizeOp::add || op == SizeOp::multiply)) std::swap(a, b);
  return {outcome, recording->record(op, a, b, outcome)};
}

bool SymInt::holds(SizeOp test, SymInt a, SymInt b) {
  const int64_t outcome = outcome_of(test, a.hint_, b.hint_);
  if (recording != nullptr) recording->record(test, a, b, outcome);
  return outcome != 0;
}

SizeTape::Recording::Recording(SizeTape* tape) : outer_(std::exchange(recording, tape)) {}

SizeTape::Recording::~Recording() {
  if (SizeTape* tape = std::exchange(recording, outer_)) {
    tape->constants_ = decltype(constants_)();
    tape->recorded_ = decltype(recorded_)();
  }
}

void SizeTape::require(std::function<bool(SizeValues)> condition) {
  if (recording != nullptr) recording->conditions_.push_back(std::move(condition));
}

bool SizeTape::try_run(std::span<const Entry> entries, int64_t* values) {
  for (const auto& [op, left, right, result] : entries) {
    const int64_t outcome = outcome_of(op, values[left], values[right]);
    if (!is_test(op)) values[result] = outcome;
    else if (outcome != result) return false;
  }
  return true;
}

bool SizeTape::accepts(std::span<const int64_t> arguments) {
  std::ranges::copy(arguments, values_.begin());
  return try_run(entries_, values_.data()) &&
         std::ranges::all_of(conditions_, [&](const auto& holds) { return holds(values()); });
}

void SizeTape::Rerun::select_entries() {
  try_run(tape_.entries_, values_.data());
  is_varying_.resize(values_.size());
  for (const int position : varying_) is_varying_[position] = 1;
  for (const Entry& entry : tape_.entries_) {
    if (is_varying_[entry.left] == 0 && is_varying_[entry.right] == 0) continue;
    entries_.push_back(entry);
    if (!is_test(entry.op)) is_varying_[entry.result] = 1;
  }
}

bool SizeTape::Rerun::accepts(std::span<const int64_t> arguments) {
  for (const int position : varying_) values_[position] = arguments[position];
  return try_run(entries_, values_.data()) &&
         std::ranges::all_of(tape_.conditions_, [&](const auto& holds) { return holds(values()); });
}

bool SizeTape::Rerun::is_needed_by(const std::function<void(SizeValues)>& use) const {
  std::vector<char> reads(values_.size());
  use(SizeValues(values_.data(), reads.data()));
  return !std::ranges::equal(reads, is_varying_,
                             [](char read, char varies) { return (read & varies) == 0; });
}

int SizeTape::slot_of(SymInt x) {
  if (x.slot_ != SymInt::no_slot) return x.slot_;
  const auto [known, is_new] = constants_.try_emplace(x.hint_, count_of(values_));
  if (is_new) values_.push_back(x.hint_);
  return known->second;
}

int SizeTape::record(SizeOp op, SymInt a, SymInt b, int64_t outcome) {
  const int left = slot_of(a);
  const int right = slot_of(b);
  const auto key = static_cast<std::uint64_t>(int64_t{left} << 34 | int64_t{right} << 4 |
                                              static_cast<int64_t>(op));
  const int result = is_test(op) ? static_cast<int>(outcome) : count_of(values_);
  const auto [known, is_new] = recorded_.try_emplace(key, result);
  if (!is_new) return known->second;
  if (!is_test(op)) values_.push_back(outcome);
  entries_.push_back({op, left, right, result});
  return result;
}

} // namespace afx
