#include "jit/codegen/order.hpp"

#include "jit/codegen/lane_routines.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

class Ordering {
public:
  Ordering(const ir::Kernel& kernel, const std::vector<bool>& varies)
      : values_(kernel.values), varies_(varies), users_(values_.size()),
        is_placed_(values_.size()) {
    for (int v = 0; v < count_of(values_); ++v)
      for (const int argument : values_[v].arguments)
        if (std::ranges::count(users_[argument], v) == 0) users_[argument].push_back(v);
  }

  void place(int v) {
    for (const int argument : values_[v].arguments)
      if (!is_at_hand(argument) && !is_placed_[v]) place(argument);
    if (is_placed_[v]) return;
    is_placed_[v] = true;
    order_.push_back(v);
    for (const int argument : values_[v].arguments) std::erase(users_[argument], v);
    for (const int argument : values_[v].arguments) place_last_user(argument);
    place_last_user(v);
  }

  std::vector<int> take() && { return std::move(order_); }

private:
  /// Whether it takes no Pack, however long it lives.
  bool is_free(int v) const { return !varies_[v] || values_[v].is_leaf(); }
  bool is_at_hand(int v) const { return is_placed_[v] || is_free(v); }

  void place_last_user(int v) {
    if (is_free(v) || users_[v].size() != 1) return;
    const int user = users_[v].front();
    if (std::ranges::all_of(values_[user].arguments, [&](int own) { return is_at_hand(own); }))
      place(user);
  }

  const std::vector<ir::Value>& values_;
  const std::vector<bool>& varies_;
  std::vector<std::vector<int>> users_; ///< Those that are not yet placed.
  std::vector<bool> is_placed_;
  std::vector<int> order_;
};

} // namespace

std::vector<int> order_for_short_lives(const ir::Kernel& kernel, const std::vector<bool>& varies) {
  const auto has = [&](auto test) { return std::ranges::any_of(kernel.values, test); };
  if (has([](const ir::Value& x) { return x.folds() || x.form == ir::Value::Form::routine; }) ||
      (has([](const ir::Value& x) { return x.op == Op::where; }) && has(has_vector_routine)))
    return {};
  Ordering ordering(kernel, varies);
  for (const ir::Store& store : kernel.stores) ordering.place(store.value);
  return std::move(ordering).take();
}

} // namespace afx::jit
