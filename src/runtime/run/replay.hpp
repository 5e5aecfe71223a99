#pragma once

#include "runtime/backend.hpp"
#include "runtime/recycled.hpp"

#include <boost/container/static_vector.hpp>

#include <list>

namespace afx::runtime {

struct Step;

/// Runs consecutive kernels of a plan as one graph.
///
/// To update a kernel of a graph costs nearly as much as to launch it. So the runs are sorted into
/// *sites*, such as the layers of a model, within which at least half of the kernels keep their
/// arguments. A hot site has a graph for each of its last few sets of arguments. Buffers that take
/// turns then cost nothing, and a number that keeps changing costs an update of the kernels that
/// use it.
class Replays {
public:
  /// Starts the kernels, which must have the same code at every call. False, having started none,
  /// if they are to be launched one by one.
  bool try_launch(std::span<const Step> kernels, const SmallVector<std::byte*>& addresses,
                  std::span<const Number> numbers, Backend& backend);

private:
  /// For each kernel in turn, the shape of its launch and its words.
  using Arguments = std::vector<std::uint64_t>;

  struct Instance {
    std::unique_ptr<KernelGraph> graph;
    Arguments arguments;
  };

  struct Site {
    Arguments latest;
    int runs = 0;
    boost::container::static_vector<Instance, 4> instances; ///< The most recently used first.
  };

  bool differ_at(int kernel, const Arguments& known) const;
  bool are_near(const Arguments& known) const;
  Site& site_of_wanted();
  /// Leaves an instance with the wanted arguments at the end of the site's list.
  void prepare_instance(Site& site, std::span<const Step> kernels, Backend& backend);

  bool is_refused_ = false;
  Arguments wanted_;
  std::vector<int> starts_; ///< Of each kernel's arguments, and then their end.
  std::list<Site> sites_;   ///< The most recently used first.
};

} // namespace afx::runtime
