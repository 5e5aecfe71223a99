#pragma once

#include "graph/capture.hpp"
#include "graph/loops/body.hpp"
#include "runtime/plan.hpp"

namespace afx::graph {

/// The buffers of a loop's state take turns. After an iteration, each new value is in the buffer of
/// an oldest one or in a spare, and the other buffers of the oldest values become the spares.
class Rotation {
public:
  /// `before` and `after` are the state around the captured iteration. It adds the spares to the
  /// capture's places, and any state that the plan does not read.
  Rotation(std::span<const Value> before, std::span<const Value> after, Capture& capture,
           const runtime::Plan& plan);

  /// False if the plan has found two values of the state to be equal, and stores them as one.
  bool is_sound() const { return sources_.size() == holders_.size(); }
  /// The place of each slot of the state.
  std::span<const int> state() const { return {places_.data(), slots_}; }

  /// Once the buffers are on the device.
  void mark_written() const;
  void turn(runtime::Addresses& addresses);
  const std::shared_ptr<Buffer>& buffer_of(int slot) const { return holders_[contents_[slot]]; }

private:
  void match_spares();

  std::size_t slots_;
  // For the slots, and then the spares:
  SmallVector<int> places_;
  SmallVector<std::shared_ptr<Buffer>> holders_; ///< The buffer that each has at the start.
  SmallVector<int> sources_;                     ///< The one whose buffer it gets at a turn.
  SmallVector<int> contents_;                    ///< The one that its buffer started in.
  SmallVector<int> turned_;                      ///< Room for the next contents.
};

} // namespace afx::graph
