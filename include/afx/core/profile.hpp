#pragma once

#include <memory>
#include <string>

namespace afx {

namespace detail {
class Recorder;
} // namespace detail

/// While it lives, times every allocation, transfer, eviction, compilation, kernel and library call
/// of the process, each on its own device and stream. There can be one at a time.
class Profile {
public:
  [[nodiscard]] Profile();
  ~Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  /// A table of counts, times and bytes so far, and the memory of each device. It waits for the
  /// work that was started.
  std::string report() const;
  /// Writes a timeline that Perfetto opens. It waits too.
  void save(const std::string& path) const;

private:
  std::shared_ptr<detail::Recorder> recorder_;
};

} // namespace afx
