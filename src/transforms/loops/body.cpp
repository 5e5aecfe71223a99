#include "transforms/loops/body.hpp"

#include <map>

namespace afx::transforms {

Body::Body(const Tape& tape, const Tape::Checkpoint& loop)
    : tape_(tape), stretch_(loop.stretch), period_(loop.period),
      first_(tape.first_variable(stretch_.first)),
      stride_(tape.first_variable(stretch_.first + period_) - first_) {
  choose_stored();
  find_live_entries();
  find_varying();
}

std::optional<int> Body::key_of(int entry, std::size_t position) const {
  const int variable = tape_.uses_of(entry)[position].variable;
  if (variable == tape_.uses_of(entry - period_)[position].variable ||
      tape_.variables()[variable].identity != 0)
    return std::nullopt;
  return variable - first_;
}

template <class Visit> void Body::for_each_input_key(int entry, Visit visit) const {
  for (std::size_t i = 0; i < tape_.inputs_of(entry).size(); ++i)
    if (const std::optional<int> key = key_of(entry, i)) visit(*key);
}

/// The negative keys, and those that their values had in the iterations between.
std::vector<int> Body::with_younger(const std::set<int>& keys) const {
  std::set<int> all;
  for (const int oldest : keys)
    for (int key = oldest; key < 0; key += stride_) all.insert(key);
  return {all.begin(), all.end()};
}

bool Body::is_elementwise_or_view(int entry) const {
  const Operation& operation = *tape_[entry].operation;
  return std::holds_alternative<prim::Statement>(operation) ||
         std::holds_alternative<prim::Iota>(operation) ||
         std::holds_alternative<prim::View>(operation);
}

/// A number that changes can change what a rule needs, so it asks every iteration.
std::set<int> Body::needed_keys() const {
  const auto [first, last] = entries_of(0);
  std::set<int> needed;
  for (int entry = stretch_.first; entry < stretch_.last; ++entry) {
    if (entry >= last && tape_[entry].operation == tape_[entry - period_].operation) continue;
    const std::span<const Tape::Use> uses = tape_.uses_of(entry);
    for (std::size_t i = 0; i < uses.size(); ++i)
      if (const auto key =
              uses[i].is_needed ? key_of(first + (entry - first) % period_, i) : std::nullopt)
        needed.insert(*key);
  }
  return needed;
}

void Body::choose_stored() {
  const auto [first, last] = entries_of(0);
  const std::set<int> needed = needed_keys();
  // What a stencil needs takes more memory than the one array that it all comes from.
  std::set<int> keys(needed.begin(), needed.lower_bound(0));
  std::map<int, std::set<int>> origins;
  std::map<int, int64_t> derived_bytes;
  for (int entry = first; entry < last; ++entry) {
    if (!is_elementwise_or_view(entry)) continue;
    const int key = tape_.results_of(entry)[0].variable - first_;
    std::set<int>& own = origins[key];
    for_each_input_key(entry, [&](int input) {
      if (origins.contains(input)) own.insert(origins[input].begin(), origins[input].end());
      else own.insert(input);
    });
    if (own.size() != 1 || !needed.contains(key)) continue;
    const int origin = *own.begin();
    derived_bytes[origin] += spec_of(key).bytes();
    if (derived_bytes[origin] >= spec_of(origin).bytes()) keys.insert(origin);
  }

  std::set<int> at_hand = keys;
  for (int entry = first; entry < last; ++entry) {
    bool is_cheap = is_elementwise_or_view(entry);
    for_each_input_key(entry, [&](int key) { is_cheap = is_cheap && at_hand.contains(key); });
    const int key = tape_.results_of(entry)[0].variable - first_;
    if (!is_cheap && needed.contains(key)) keys.insert(key);
    if (is_cheap || needed.contains(key)) at_hand.insert(key);
  }
  stored.assign(keys.begin(), keys.end());
}

void Body::find_live_entries() {
  const auto [first, last] = entries_of(0);
  std::set<int> keys;
  std::vector<bool> is_live(period_);
  std::vector<int> open = stored;
  while (!open.empty()) {
    const int key = open.back();
    open.pop_back();
    keys.insert(key);
    const int entry = tape_.variables()[first_ + (key % stride_ + stride_) % stride_].maker;
    if (is_live[entry - first]) continue;
    is_live[entry - first] = true;
    for_each_input_key(entry, [&](int input) { open.push_back(input); });
  }
  for (int entry = first; entry < last; ++entry)
    if (is_live[entry - first]) live_entries.push_back(entry - first);
  state = with_younger(keys);
}

void Body::find_varying() {
  std::set<int> keys;
  std::set<int> invariants;
  for (auto [entry, last] = entries_of(0); entry < last; ++entry)
    for (std::size_t i = 0; const Tape::Use use : tape_.inputs_of(entry)) {
      const std::optional<int> key = key_of(entry, i++);
      if (!tape_.variables()[use.variable].varies) continue;
      if (key) keys.insert(*key);
      else invariants.insert(use.variable);
    }
  varying_state = with_younger(keys);
  varying_invariants.assign(invariants.begin(), invariants.end());
}

} // namespace afx::transforms
