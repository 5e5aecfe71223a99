#pragma once

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

#include <functional>

namespace afx::runtime {

/// Feeds the tiles of one step to a device. Each array passes through a few slots there, so that
/// the upload for one tile, the work on another and the download of a third run together. Nothing
/// here waits for the device.
class StagingPipeline {
public:
  struct Array {
    Window window;
    int64_t slots;
    Place from; ///< Without a storage, a tile starts with no particular values.
    Place to;   ///< For a window that is written.
  };

  /// Takes all the memory that it will need, and nothing later throws OutOfMemory. The arrays are
  /// held, and ready for the `work` stream of `owner`, which may be another device.
  StagingPipeline(const Step& step, Context& context, Streams& owner, std::vector<Array> arrays);
  ~StagingPipeline();
  StagingPipeline(const StagingPipeline&) = delete;
  StagingPipeline& operator=(const StagingPipeline&) = delete;

  /// Brings what no slot has yet of a box, and lets `issue` work on the slots.
  void work_on(const Box& box, const std::function<void(Backend&, const Addresses&)>& issue);
  /// Sends back part of the last tile that was worked on.
  void store(const Box& box);
  /// Makes the owner's `work` stream wait for all of it.
  void finish();

private:
  struct Slot {
    Block block;
    Point identity = {};
    int64_t last_use = 0;
  };
  struct Channel {
    Array array;
    std::vector<Slot> slots = {};
    Slot* current = nullptr;
  };

  void bring(Channel& channel, const Box& box);
  void move(Stream stream, Channel& channel, const Box& box);

  const Step& step_;
  Context& context_;
  Streams& streams_;
  Streams& owner_;
  std::vector<Channel> channels_;
  int64_t tiles_ = 0;
  bool is_finished_ = false;
};

} // namespace afx::runtime
