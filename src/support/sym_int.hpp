#pragma once

// Integers that stand for the extents, strides and offsets of an evaluation while it is planned.
//
// The planner computes with them as with any integer. A SizeTape records that arithmetic, and each
// comparison as a guard. Other sizes that pass the same guards would lead the planner the same way,
// so they can take over the plan, and only the arithmetic is done again.

#include "support/vocabulary.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

namespace afx {

enum class SizeOp : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  remainder,
  min,
  max,
  gcd,
  bit_ceil,
  bit_floor,
  equal,
  less
};

/// Sums and products saturate. A SymInt is a plain constant unless a tape is recording.
class SymInt {
public:
  constexpr SymInt(int64_t constant = 0) : hint_(constant) {}

  /// Its value in the evaluation at hand. A plan must stay right if this changes.
  int64_t hint() const { return hint_; }
  /// Its value, which a guard then holds the plan to.
  int64_t pinned() const;
  bool is_constant() const { return slot_ == no_slot; }
  /// The same for two SymInts only if they are equal in every evaluation. It needs no guard.
  std::pair<int, int64_t> identity() const { return {slot_, hint_}; }

  friend SymInt operator+(SymInt a, SymInt b) {
    return a.is(0) ? b : b.is(0) ? a : combine(SizeOp::add, a, b);
  }
  friend SymInt operator-(SymInt a, SymInt b) {
    return b.is(0) ? a : combine(SizeOp::subtract, a, b);
  }
  friend SymInt operator*(SymInt a, SymInt b) {
    return a.is(1) || b.is(0) ? b : b.is(1) || a.is(0) ? a : combine(SizeOp::multiply, a, b);
  }
  friend SymInt operator/(SymInt a, SymInt b) {
    return b.is(1) ? a : combine(SizeOp::divide, a, b);
  }
  friend SymInt operator%(SymInt a, SymInt b) {
    return b.is(1) ? 0 : combine(SizeOp::remainder, a, b);
  }
  SymInt operator-() const { return 0 - *this; }
  SymInt& operator+=(SymInt other) { return *this = *this + other; }
  SymInt& operator*=(SymInt other) { return *this = *this * other; }
  SymInt& operator/=(SymInt other) { return *this = *this / other; }

  // Each of these records a guard.
  friend bool operator==(SymInt a, SymInt b) {
    return a.slot_ == b.slot_ ? a.hint_ == b.hint_ : holds(SizeOp::equal, a, b);
  }
  friend bool operator<(SymInt a, SymInt b) {
    return a.slot_ == b.slot_ ? a.hint_ < b.hint_ : holds(SizeOp::less, a, b);
  }
  friend bool operator>(SymInt a, SymInt b) { return b < a; }
  friend bool operator<=(SymInt a, SymInt b) { return !(b < a); }
  friend bool operator>=(SymInt a, SymInt b) { return !(a < b); }

  // These do not, unlike their namesakes in std.
  friend SymInt min(SymInt a, SymInt b) { return combine(SizeOp::min, a, b); }
  friend SymInt max(SymInt a, SymInt b) { return combine(SizeOp::max, a, b); }
  friend SymInt clamp(SymInt x, SymInt low, SymInt high) { return min(max(x, low), high); }
  friend SymInt abs(SymInt x) { return max(x, -x); }
  friend SymInt gcd(SymInt a, SymInt b) { return combine(SizeOp::gcd, a, b); }
  friend SymInt ceil_div(SymInt a, SymInt b) { return (a + (b - 1)) / b; }
  friend SymInt bit_ceil(SymInt x) { return combine(SizeOp::bit_ceil, x, 0); }
  friend SymInt bit_floor(SymInt x) { return combine(SizeOp::bit_floor, x, 0); }

private:
  friend class SizeTape;
  friend class SizeValues;
  static constexpr int no_slot = -1;

  SymInt(int64_t hint, int slot) : hint_(hint), slot_(slot) {}
  bool is(int64_t constant) const { return slot_ == no_slot && hint_ == constant; }
  static SymInt combine(SizeOp op, SymInt a, SymInt b);
  static bool holds(SizeOp test, SymInt a, SymInt b);

  int64_t hint_;
  int slot_ = no_slot; ///< Among the tape's values.
};

/// Gives each SymInt its value in one evaluation: by default, in the one that was planned.
class SizeValues {
public:
  SizeValues() = default;
  /// `reads`, if given, gets a mark for each slot that is looked up.
  explicit SizeValues(const int64_t* slots, char* reads = nullptr) : slots_(slots), reads_(reads) {}

  int64_t operator()(SymInt x) const {
    if (slots_ == nullptr || x.slot_ == SymInt::no_slot) return x.hint_;
    if (reads_ != nullptr) [[unlikely]]
      reads_[x.slot_] = 1;
    return slots_[x.slot_];
  }

private:
  const int64_t* slots_ = nullptr;
  char* reads_ = nullptr;
};

class SizeTape {
public:
  /// While it lives, this thread's SymInts write to a tape. With none, they are all constants.
  class Recording {
  public:
    explicit Recording(SizeTape* tape);
    ~Recording();
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;

  private:
    SizeTape* outer_;
  };

  class Rerun;

  explicit SizeTape(std::span<const int64_t> arguments)
      : values_(arguments.begin(), arguments.end()) {}

  SymInt argument(int position) const { return {values_[position], position}; }
  /// Adds a guard that comparisons cannot express to the tape that is recording, if any.
  static void require(std::function<bool(SizeValues)> condition);

  /// Whether other arguments pass every guard. If so, values() is theirs until the next call.
  bool accepts(std::span<const int64_t> arguments);
  SizeValues values() const { return SizeValues(values_.data()); }

private:
  friend SymInt;

  struct Entry {
    SizeOp op;
    int left;
    int right;
    int result; ///< A slot or, for a test, whether it held.
  };

  static bool try_run(std::span<const Entry> entries, int64_t* values);
  int slot_of(SymInt x);
  /// Returns the entry's `result`. An operation that is on the tape is not added again.
  int record(SizeOp op, SymInt a, SymInt b, int64_t outcome);

  std::vector<int64_t> values_; ///< The arguments, and then constants and results.
  std::vector<Entry> entries_;
  std::vector<std::function<bool(SizeValues)>> conditions_;
  // Only while it is recording:
  std::unordered_map<int64_t, int> constants_;
  std::unordered_map<std::uint64_t, int> recorded_;
};

/// Runs only the part of a tape that follows from a few of its arguments. The tape must outlive it.
class SizeTape::Rerun {
public:
  /// The tape accepts `arguments`. `varying` has the positions of those that will change.
  template <class Sizes>
  Rerun(const SizeTape& tape, const Sizes& arguments, std::vector<int> varying)
      : tape_(tape), values_(tape.values_), varying_(std::move(varying)) {
    std::ranges::copy(arguments, values_.begin());
    select_entries();
  }

  bool accepts(std::span<const int64_t> arguments);
  SizeValues values() const { return SizeValues(values_.data()); }
  /// Whether `use`, which it calls, looks up a value that may change.
  bool is_needed_by(const std::function<void(SizeValues)>& use) const;

private:
  void select_entries();

  const SizeTape& tape_;
  std::vector<int64_t> values_;
  std::vector<int> varying_;
  std::vector<char> is_varying_; ///< For each value.
  std::vector<Entry> entries_;
};

} // namespace afx
