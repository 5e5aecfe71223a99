#pragma once

#include "runtime/backend.hpp"
#include "runtime/recycled.hpp"

#include <boost/container/static_vector.hpp>

namespace afx::runtime {

struct Step;

/// Runs consecutive kernels of a plan as one graph. It keeps an instance of the graph for each of
/// the last few sets of arguments, so buffers that take turns cost nothing, and a number that keeps
/// changing costs an update of the kernels that use it.
class Replays {
public:
  /// Starts the kernels, which must be the same at every call. False, having started none, if they
  /// are to be launched one by one.
  bool try_launch(std::span<const Step> kernels, const SmallVector<std::byte*>& addresses,
                  std::span<const Number> numbers, Backend& backend);

private:
  /// The words of all the kernels, one kernel after another.
  using Arguments = std::vector<std::uint64_t>;

  struct Instance {
    std::unique_ptr<KernelGraph> graph;
    Arguments arguments;
  };

  /// Leaves an instance with the wanted arguments at the end of the list.
  void prepare_instance(std::span<const Step> kernels, Backend& backend);

  int runs_ = 0;
  bool is_refused_ = false;
  Arguments wanted_;
  boost::container::static_vector<Instance, 4> instances_; ///< The most recently used first.
};

} // namespace afx::runtime
