#pragma once

// The part of a back end that moves memory between the host and a device while the device works.

#include "support/vocabulary.hpp"

#include <afx/core/stream.hpp>

#include <cstddef>
#include <memory>

namespace afx::runtime {

/// Each runs what it is given in order, and beside the others. Kernels and libraries use `work`.
enum class Stream : std::uint8_t { work, up, down };

constexpr int stream_count = 3;

/// A copy of `count` rows of `width` bytes. Either end is on the device or in pinned memory.
struct Rows {
  std::byte* to;
  const std::byte* from;
  int64_t width;
  int64_t count = 1;
  int64_t to_pitch = 0;
  int64_t from_pitch = 0;
};

/// A point in one of a device's streams.
class Event {
public:
  virtual ~Event() = default;
  /// Moves it to the end of what has been issued. Earlier waits for it are not affected.
  virtual void record(Stream stream) = 0;
  virtual void wait() const = 0;
  /// For timed events that have been reached.
  virtual double seconds_since(const Event& earlier) const = 0;
};

/// Threads may use it and its events together, without the Lock.
class Link {
public:
  virtual ~Link() = default;

  /// Host memory that any device of this kind can copy or use in a kernel. Null if there is none.
  virtual std::byte* allocate_pinned(int64_t bytes) = 0;
  virtual void free_pinned(std::byte* block) = 0;
  virtual bool is_pinned(const void* memory) = 0;

  virtual void transfer(Stream stream, const Rows& rows) = 0;

  virtual std::unique_ptr<Event> make_event(bool is_timed) = 0;
  /// Holds a stream back until the event, which may be another device's, is reached.
  virtual void await(Stream stream, const Event& event) = 0;

  /// Holds `work` back until what a stream of the program's has been given is done.
  virtual void follow(CudaStream /*stream*/) {}
  /// The other way round.
  virtual void lead(CudaStream /*stream*/) {}
};

} // namespace afx::runtime
