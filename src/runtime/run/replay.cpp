#include "runtime/run/replay.hpp"

#include "runtime/counters.hpp"
#include "runtime/run/runner.hpp"

#include <algorithm>

namespace afx::runtime {
namespace {

/// Making a graph costs as much as a few runs save.
constexpr int runs_until_hot = 3;

} // namespace

void Replays::prepare_instance(std::span<const Step> kernels, Backend& backend) {
  const bool is_new = instances_.size() < instances_.capacity();
  if (is_new) instances_.push_back({backend.make_graph(), {}});
  auto& [graph, arguments] = instances_.back();
  std::size_t first = 0;
  for (int position = 0; position < count_of(kernels); ++position) {
    const auto& kernel = std::get<KernelStep>(kernels[position].work);
    const std::span words(&wanted_[first], kernel.words.size());
    // The back end writes a word of its own among the arguments, so it gets a copy.
    Words copy(words.begin(), words.end());
    if (is_new) graph->add(*kernel.code->module, kernel.launch, {copy.data(), copy.size()});
    else if (!std::equal(words.begin(), words.end(), &arguments[first]))
      graph->update(position, {copy.data(), copy.size()});
    first += words.size();
  }
  if (is_new) graph->instantiate();
  arguments = wanted_;
  ++counters().graph_captures;
}

bool Replays::try_launch(std::span<const Step> kernels, const Addresses& addresses,
                         std::span<const Number> numbers, Backend& backend) {
  if (is_refused_) return false;
  if (runs_ < runs_until_hot) {
    ++runs_;
    return false;
  }
  wanted_.clear();
  for (const Step& step : kernels) {
    const Words words = words_of(std::get<KernelStep>(step.work), addresses, numbers);
    wanted_.insert(wanted_.end(), words.begin(), words.end());
  }
  auto instance = std::find_if(instances_.begin(), instances_.end(),
                               [&](const Instance& known) { return known.arguments == wanted_; });
  if (instance == instances_.end()) {
    is_refused_ = true;
    try {
      prepare_instance(kernels, backend);
    } catch (const Error&) { // If it matters, the kernels throw it again when launched singly.
      return false;
    }
    is_refused_ = false;
    instance = instances_.end() - 1;
  }
  std::rotate(instances_.begin(), instance, instance + 1);
  instances_.front().graph->launch();
  ++counters().graph_launches;
  return true;
}

} // namespace afx::runtime
