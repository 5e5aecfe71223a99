#pragma once

// Each thread keeps a journal of the pending nodes that it has recorded since it last asked for a
// value. When such work is about to start by itself and looks like a loop, it is postponed. The
// journal then grows until the loop is recognised, and from there on each iteration is absorbed
// into one Loop node, which runs in batches. If no loop is found, or it ends, the backlog catches
// up.

#include "graph/node.hpp"

namespace afx::graph {

class Journal {
public:
  using Nodes = List<Node, &Node::journal_hook>;

  /// This thread's. All but is_postponing() and is_due() need the Lock.
  static Journal& own() { return own_ != nullptr ? *own_ : make_own(); }

  void add(Node& node) {
    nodes_.push_back(node);
    --countdown_;
  }
  /// Up to so many of the newest nodes, oldest first. The list lasts until the next call.
  std::span<Node* const> newest(int count);

  /// For work that would start now. If it returns true, the backlog has no limits until further
  /// notice, and the caller calls advance() whenever that is due.
  bool try_postpone();
  bool is_postponing() const { return phase_ == Phase::searching || phase_ == Phase::rolling; }
  bool is_due() const { return countdown_ <= 0; }
  bool is_quiet() const { return is_postponing() && !is_due(); }
  void advance();
  /// Postponed work must not keep any more memory alive.
  void note_new_buffer();
  /// Counts the buffers that this thread has made, from 1.
  int64_t buffers() const { return buffers_; }

  /// Before an evaluation: rolls what it can, and starts what was postponed.
  void close();
  /// Only the rolling, for an explanation.
  void roll_all();

  /// Starts the search again, since the nodes so far are known not to roll.
  void restart_search();

  /// Records an iteration of a loop, given its number, and updates the state that it carries.
  using Iterate = std::function<void(int, std::vector<Value>&)>;
  /// For `count` iterations that differ in nothing but offsets that move evenly. It records a few,
  /// and rolls the others unseen if it can. Returns how many are done.
  int skip_through(int count, std::vector<Value>& state, const Iterate& iterate);

  /// Whether a batch of a loop is running, in which case the later iterations must keep their form.
  bool is_running_batch() const { return phase_ == Phase::running; }

  int extra_depth = 0; ///< See make_room_for_derivative().

private:
  enum class Phase : std::uint8_t { idle, searching, rolling, running, catching_up };
  enum class Roll : std::uint8_t { batch, all };
  class Pause;

  static Journal& make_own();
  /// Finds a loop if there is none yet, and absorbs iterations: up to the end of a batch, or all.
  /// False if there is no loop, or it has ended.
  bool roll(Roll how, int known_period = 0);
  /// Records some iterations, and returns their period or, if they have none, 0.
  int sample(std::vector<Value>& state, std::vector<Node*>& last_state, const Iterate& iterate);
  void start_search(int nodes);
  Node* loop();
  void run_batch();
  void catch_up();

  static constinit thread_local Journal* own_;

  Nodes nodes_; ///< While it is rolling, the Loop node comes first.
  std::vector<Node*> listed_;
  Phase phase_ = Phase::idle;
  int64_t countdown_ = 0; ///< The nodes until advance() is due.
  int64_t searched_ = 0;  ///< The nodes that it has waited for, in search of a loop.
  int batch_ = 0;         ///< The iterations of the next batch.
  int64_t buffers_ = 1;
  bool has_new_buffer_ = false;
};

} // namespace afx::graph
