#pragma once

#include "runtime/backend.hpp"

#include <boost/container/static_vector.hpp>

namespace afx::runtime {

/// The recordings of one stretch of a plan, for the last few sets of arguments that it ran with. So
/// buffers that take turns cost nothing, and a number that keeps changing costs one recording.
class Replays {
public:
  using Make = std::function<std::unique_ptr<Recording>()>;

  /// Has the effect of `issue`, which depends on nothing but `arguments`.
  void run(std::span<const std::uint64_t> arguments, const std::function<void()>& issue,
           const Make& make);

private:
  struct Take {
    std::unique_ptr<Recording> recording;
    std::vector<std::uint64_t> arguments;
  };

  /// Null if it is not to be recorded.
  Take* take_for(std::span<const std::uint64_t> arguments, const std::function<void()>& issue,
                 const Make& make);

  int runs_ = 0;
  bool is_refused_ = false;
  boost::container::static_vector<Take, 4> takes_; ///< The most recently used first.
};

} // namespace afx::runtime
