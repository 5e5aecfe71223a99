#include "runtime/run/captures.hpp"

#include "runtime/counters.hpp"
#include "runtime/host/threads.hpp"

#include <algorithm>

namespace afx::runtime {

bool Captures::try_launch(std::span<const std::uint64_t> arguments,
                          const std::function<void()>& issue, Backend& backend) {
  constexpr int captured_run = 8;
  auto found = std::ranges::find_if(instances_, [&](const Instance& known) {
    return std::ranges::equal(known.arguments, arguments);
  });
  if (found == instances_.end()) {
    if (instances_.size() < instances_.capacity()) instances_.emplace_back();
    found = instances_.end() - 1;
    found->arguments.assign(arguments.begin(), arguments.end());
    found->runs = 0;
    found->graph = nullptr;
  }
  std::rotate(instances_.begin(), found, found + 1);

  Instance& instance = instances_.front();
  if (instance.runs < captured_run && ++instance.runs == captured_run && is_only_program_thread()) {
    instance.graph = backend.capture(issue);
    if (instance.graph != nullptr) ++counters().graph_captures;
  }
  if (instance.graph == nullptr) return false;
  instance.graph->launch();
  ++counters().graph_launches;
  return true;
}

} // namespace afx::runtime
