#pragma once

// Small values can keep large arrays alive: a pending sum holds its input, and a view of one row
// holds the whole buffer. A program may collect any number of them, so all that they hold counts
// against one budget. These lists keep the count; backlog.cpp acts on it. The
// caller holds the Lock.

#include "graph/node.hpp"
#include "runtime/lock.hpp"

namespace afx::graph {

inline constexpr int64_t retention_budget = 64 * mebibyte;

/// The pending nodes that are much smaller than what they are made from, oldest first. A node
/// leaves when it is stored or dropped.
class WatchList {
public:
  /// Ignores a node that is not of that kind, or is listed already.
  void add(Node& node);
  void remove(Node& node);

  List<Node, &Node::hook>& nodes() { return nodes_; }
  int64_t size() const { return size_; }
  /// An estimate of the memory that they hold. It includes arrays that the program still uses.
  int64_t weight() const { return weight_; }

  /// What may be added before it is worth finding out again what the nodes really hold.
  int64_t weight_until_measuring = 0;
  /// The assignments since the newest node came, or since they last led to a measurement.
  int64_t quiet_assignments = 0;

private:
  List<Node, &Node::hook> nodes_;
  int64_t size_ = 0;
  int64_t weight_ = 0;
};

/// The buffers that were underused when they last lost a view.
class UnderusedBuffers {
public:
  void add(Buffer& buffer);
  void remove(Buffer& buffer);

  /// Removes one whose views are to be moved out now; null if there is none. A large buffer is due
  /// at once. Small ones wait until they add up to a quarter of the budget, since most are dropped
  /// before then.
  Buffer* take_due();

  int64_t bytes() const { return bytes_; }

private:
  List<Buffer, &Buffer::hook> buffers_; ///< The large ones, and then the others, oldest first.
  int64_t bytes_ = 0;
};

inline WatchList& watch_list() { return runtime::immortal<WatchList>(); }
inline UnderusedBuffers& underused_buffers() { return runtime::immortal<UnderusedBuffers>(); }

} // namespace afx::graph
