#pragma once

// A rolled loop in the graph: one iteration as a list of operations, and a log of what changes from
// each iteration to the next.

#include "graph/node.hpp"

#include <optional>
#include <span>

namespace afx::graph {

/// What all the iterations of a loop have in common.
///
/// An iteration reads *invariants*, which are the same arrays throughout, and *state*: values that
/// earlier iterations made. Its *fields* may vary: the extents, offsets and numbers of its
/// operations.
struct LoopBody {
  struct Origin {
    enum class From : std::uint8_t { operation, input };

    From from;
    int index; ///< Of the operation, or among the loop's inputs: the state, then the invariants.
  };

  struct Operation {
    prim::Primitive primitive;
    DType type;
    jit::Marks marks;
    int rank = 0;
    int offsets = 0;     ///< One for each axis that its index map leads to.
    int first_field = 0; ///< Its extents, then its offsets or the words of its numbers.
    IndexMap steps = {}; ///< Its index map, without the offsets.
    SmallVector<Origin, 4> operands = {};
    int uses = 0;          ///< In its own iteration.
    int slot = prim::none; ///< Where it enters the state, if a later iteration reads it.
  };

  /// A value of the state. After each iteration it moves on to the next slot, until it has been in
  /// the oldest one for its operation.
  struct Slot {
    int operation;
    bool is_oldest;
    int uses = 0; ///< In one iteration.
  };

  enum class Field : std::uint8_t { extent, extent_of_state, offset, number };

  /// Adds an operation like this node, without its operands.
  Operation& add(Node& node);

  std::vector<Operation> operations;
  std::vector<Slot> slots;
  std::vector<Field> fields;
};

/// The values of the fields, for the iterations that have yet to run.
class IterationLog {
public:
  struct Change {
    int field;
    int64_t value;
  };

  /// Adds an iteration. False if a plan for the body could not take its extents.
  bool try_add(std::span<const int64_t> fields, const LoopBody& body);
  /// What each iteration adds to the fields, if that is always the same and moves only offsets.
  std::optional<std::vector<int64_t>> stride(const LoopBody& body) const;
  /// Adds so many iterations that go on with that stride.
  void extend(std::span<const int64_t> stride, int iterations, const LoopBody& body);
  /// Removes so many of the first iterations.
  void drop(int iterations);

  int size() const { return count_of(ends_) - dropped_; }
  const std::vector<int64_t>& first() const { return first_; }
  /// From the iteration before this one, which is not the first.
  std::span<const Change> changes(int iteration) const {
    return {changes_.data() + ends_[dropped_ + iteration - 1],
            changes_.data() + ends_[dropped_ + iteration]};
  }
  bool has_varied(int field) const { return has_varied_[field] != 0; }
  bool is_steady() const { return changes_.empty(); }
  bool has_moving_offsets() const { return has_moving_offsets_; }

private:
  std::vector<int64_t> first_;
  std::vector<int64_t> last_;
  std::vector<Change> changes_;
  std::vector<int> ends_; ///< Of each iteration's changes.
  int dropped_ = 0;
  std::vector<char> has_varied_;
  bool has_moving_offsets_ = false;
};

/// What a Loop node holds. The node's inputs are the state before the logged iterations, and then
/// the invariants. Its results are the state after them.
struct RolledLoop {
  LoopBody body;
  IterationLog log = {};
  /// Those that the logged iterations report to. See runtime::StatusWords.
  std::vector<std::shared_ptr<std::uint64_t[]>> status_blocks = {};
  /// The inputs are the pending nodes of an iteration that must run by itself.
  bool is_peeled = false;
  /// Its results are being computed, so it takes no more iterations.
  bool is_closed = false;
};

/// Makes a Loop node take over the pending nodes of one more iteration, whose values of the state
/// become its results. `state` has the nodes that the iteration should read, and is updated. False,
/// with nothing changed, if the nodes do not follow the body or if the program still needs one that
/// the state would not keep.
bool try_absorb(Node& loop, std::span<Node* const> iteration, std::span<Node*> state);

/// New nodes for the first iteration in the log.
struct Iteration {
  explicit Iteration(Node& loop);

  SmallVector<Node*> nodes; ///< For each operation.
  SmallVector<Value> state; ///< After it. What is in the loop's state is row-major once stored.
};

/// Whether two nodes are one array: the same node, or equal views of one buffer.
bool is_same_array(Node& a, Node& b);

} // namespace afx::graph
