#include "runtime/run/replay.hpp"

#include "runtime/counters.hpp"
#include "runtime/run/runner.hpp"

#include <algorithm>

namespace afx::runtime {
namespace {

/// Making a graph costs as much as a few runs save.
constexpr int runs_until_hot = 3;
constexpr std::size_t most_sites = 64;
constexpr int launch_words = 4;

} // namespace

bool Replays::differ_at(int kernel, const Arguments& known) const {
  return !std::equal(wanted_.begin() + starts_[kernel], wanted_.begin() + starts_[kernel + 1],
                     known.begin() + starts_[kernel]);
}

bool Replays::are_near(const Arguments& known) const {
  const int kernels = count_of(starts_) - 1;
  for (int kernel = 0, changes = 0; kernel < kernels; ++kernel)
    if (differ_at(kernel, known) && 2 * ++changes > kernels) return false;
  return true;
}

Replays::Site& Replays::site_of_wanted() {
  auto site =
      std::ranges::find_if(sites_, [&](const Site& known) { return are_near(known.latest); });
  if (site == sites_.end()) {
    if (sites_.size() < most_sites) sites_.emplace_back();
    site = std::prev(sites_.end());
    site->runs = 0;
  }
  site->latest = wanted_;
  sites_.splice(sites_.begin(), sites_, site);
  return *site;
}

void Replays::prepare_instance(Site& site, std::span<const Step> kernels, Backend& backend) {
  const bool is_new = site.instances.size() < site.instances.capacity();
  if (is_new) site.instances.push_back({backend.make_graph(), {}});
  auto& [graph, arguments] = site.instances.back();
  for (int position = 0; position < count_of(kernels); ++position) {
    if (!is_new && !differ_at(position, arguments)) continue;
    const auto& kernel = std::get<KernelStep>(kernels[position].work);
    // The back end writes a word of its own among the arguments, so it gets a copy.
    Words words(wanted_.begin() + starts_[position] + launch_words,
                wanted_.begin() + starts_[position + 1]);
    if (is_new) graph->add(*kernel.code->module, kernel.launch, {words.data(), words.size()});
    else graph->update(position, kernel.launch, {words.data(), words.size()});
  }
  if (is_new) graph->instantiate();
  arguments = wanted_;
  ++counters().graph_captures;
}

bool Replays::try_launch(std::span<const Step> kernels, const Addresses& addresses,
                         std::span<const Number> numbers, Backend& backend) {
  if (is_refused_) return false;
  wanted_.clear();
  starts_.assign(1, 0);
  for (const Step& step : kernels) {
    const auto& kernel = std::get<KernelStep>(step.work);
    const ir::Launch& launch = kernel.launch;
    const std::array<int64_t, launch_words> shape{launch.grid_x, launch.splits, launch.block_x,
                                                  launch.block_y};
    const Words words = words_of(kernel, addresses, numbers);
    wanted_.insert(wanted_.end(), shape.begin(), shape.end());
    wanted_.insert(wanted_.end(), words.begin(), words.end());
    starts_.push_back(count_of(wanted_));
  }
  Site& site = site_of_wanted();
  if (site.runs < runs_until_hot) {
    ++site.runs;
    return false;
  }

  auto& instances = site.instances;
  auto instance = std::ranges::find(instances, wanted_, &Instance::arguments);
  if (instance == instances.end()) {
    is_refused_ = true;
    try {
      prepare_instance(site, kernels, backend);
    } catch (const Error&) { // If it matters, the kernels throw it again when launched singly.
      return false;
    }
    is_refused_ = false;
    instance = instances.end() - 1;
  }
  std::rotate(instances.begin(), instance, instance + 1);
  instances.front().graph->launch();
  ++counters().graph_launches;
  return true;
}

} // namespace afx::runtime
