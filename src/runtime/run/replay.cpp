#include "runtime/run/replay.hpp"

#include "runtime/counters.hpp"

#include <algorithm>

namespace afx::runtime {
namespace {

/// Making a recording costs as much as a few runs save.
constexpr int runs_until_hot = 3;

} // namespace

Replays::Take* Replays::take_for(std::span<const std::uint64_t> arguments,
                                 const std::function<void()>& issue, const Make& make) {
  if (is_refused_) return nullptr;
  if (runs_ < runs_until_hot) {
    ++runs_;
    return nullptr;
  }
  auto take = std::find_if(takes_.begin(), takes_.end(), [&](const Take& known) {
    return std::equal(arguments.begin(), arguments.end(), known.arguments.begin(),
                      known.arguments.end());
  });
  if (take == takes_.end()) {
    if (takes_.size() < takes_.capacity()) takes_.push_back({make(), {}});
    take = takes_.end() - 1;
    is_refused_ = true; // Also if it throws.
    if (!take->recording->record(issue)) return nullptr;
    take->arguments.assign(arguments.begin(), arguments.end());
    is_refused_ = false;
    ++counters().graph_captures;
  }
  std::rotate(takes_.begin(), take, take + 1);
  return &takes_.front();
}

void Replays::run(std::span<const std::uint64_t> arguments, const std::function<void()>& issue,
                  const Make& make) {
  const Take* take = take_for(arguments, issue, make);
  if (take == nullptr) return issue();
  take->recording->play();
  ++counters().graph_launches;
}

} // namespace afx::runtime
