#pragma once

#include "runtime/link.hpp"

#include <afx/core/device.hpp>

#include <array>

namespace afx::runtime {

/// When each stream last used some memory. A stream's time advances whenever it is marked.
class Uses {
public:
  std::uint64_t& operator[](Stream stream) { return times_[static_cast<int>(stream)]; }
  std::uint64_t operator[](Stream stream) const { return times_[static_cast<int>(stream)]; }

private:
  std::array<std::uint64_t, stream_count> times_{};
};

/// Orders a device's streams by the memory they use. To use memory, await() it, issue the work, and
/// stamp() it. A stream then waits for another only up to the first mark after the last use, and a
/// program that uses one stream records no event at all. The caller holds the Lock.
class Streams {
public:
  Streams(Link& link, Device device);

  Link& link() const { return link_; }
  Device device() const { return device_; }

  void await(Stream stream, const Uses& uses) {
    for (const Stream other : {Stream::work, Stream::up, Stream::down})
      if (other != stream && uses[other] > of(stream).awaited[other])
        hold_back(stream, other, uses[other]);
  }
  void stamp(Stream stream, Uses& uses) const { uses[stream] = now_[stream]; }
  const Event& mark(Stream stream);

  /// The host waits.
  void finish(const Uses& uses);
  /// Makes `work` wait for every transfer.
  void join();

private:
  /// A wait for an older mark than these is a wait for the oldest of them.
  static constexpr std::uint64_t kept_marks = 512;

  struct State {
    std::array<std::unique_ptr<Event>, kept_marks> marks;
    Uses awaited;
  };

  State& of(Stream stream) { return states_[static_cast<int>(stream)]; }
  const Event& event_after(Stream stream, std::uint64_t time);
  void hold_back(Stream stream, Stream other, std::uint64_t time);

  Link& link_;
  Device device_;
  Uses now_;
  std::array<State, stream_count> states_;
};

} // namespace afx::runtime
