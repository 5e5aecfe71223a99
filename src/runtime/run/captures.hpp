#pragma once

#include "runtime/backend.hpp"

#include <boost/container/static_vector.hpp>

namespace afx::runtime {

/// Runs consecutive steps that include products as one graph, for each of a few sets of arguments
/// that keep coming back.
///
/// A library's kernels get into a graph only by stream capture, and while a stream is captured no
/// thread can synchronize the device. So nothing is captured while the program has another thread.
class Captures {
public:
  /// Has the effect of `issue`, which depends on nothing but `arguments`. False, having started
  /// nothing, if there is no graph for those.
  bool try_launch(std::span<const std::uint64_t> arguments, const std::function<void()>& issue,
                  Backend& backend);

private:
  struct Instance {
    std::vector<std::uint64_t> arguments;
    int runs = 0;
    std::unique_ptr<Graph> graph;
  };

  boost::container::static_vector<Instance, 4> instances_; ///< The most recently used first.
};

} // namespace afx::runtime
