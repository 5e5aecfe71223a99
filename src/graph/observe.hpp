#pragma once

// How derivatives and vmap see a function. A node forgets its recipe once it is computed, so they
// watch the operations as those are recorded. Their arguments carry a *track*, and so does whatever
// is made from those. All that other work pays is the test for a null track.

#include "graph/operation.hpp"

#include <algorithm>

namespace afx::graph {

/// A way for values to leave the graph.
enum class Exit : std::uint8_t { read, pointer };

/// Its functions are called under the Lock.
class Observer {
public:
  /// For an operation with an input that it tracks. The results are new nodes.
  virtual void record(const Operation& operation, std::span<const Value> inputs,
                      std::span<const Value> results) = 0;
  virtual void note_exit(int variable, Exit exit) = 0;

protected:
  ~Observer() = default;
};

/// What the tracks of one observer share. It outlives the observer.
struct Observation {
  Observer* observer; ///< Null once it has stopped.
  /// If set, why the nodes that it tracked, and all that is made from them, must not be read.
  const char* barred = nullptr;

  bool maps = false; ///< Each node that it tracks is one row, and stands for all.

  bool is_live() const { return observer != nullptr || barred != nullptr; }
};

struct Track {
  std::shared_ptr<Observation> observation;
  int variable; ///< The observer's name for the node.
  std::unique_ptr<Track, DeleteTrack> next;

  static void* operator new(std::size_t bytes) { return runtime::take_recycled(bytes); }
  static void operator delete(void* memory) { runtime::recycle(memory, sizeof(Track)); }
};

/// For a node that no other thread can have yet.
void add_track(Node& node, std::shared_ptr<Observation> observation, int variable);
/// prim::none if the node has no track of this observation.
int variable_of(const Node& node, const Observation& observation);

/// While it lives, no observer sees what this thread does.
class Unobserved {
public:
  Unobserved();
  ~Unobserved();
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
};

bool has_live_track(const Node& node);
inline bool is_observed(const Value& x) { return x->tracks != nullptr && has_live_track(*x); }
inline bool is_any_observed(const Inputs& inputs) {
  return std::any_of(inputs.begin(), inputs.end(), is_observed);
}

/// How many derivatives are being taken of x, one inside another.
int derivative_depth(const Value& x);
/// Whether vmap is tracking x.
bool stands_for_rows(const Value& x);

/// Tells the observers of the inputs. Results that are not new nodes are replaced by aliases.
void report(const Operation& operation, const Inputs& inputs, std::span<Value> results);

/// What `build` gives, which is a Value or a vector of them. Observers see it as one operation.
template <class Build> auto observe(const Operation& operation, const Inputs& inputs, Build build) {
  const runtime::Lock lock;
  const Unobserved parts;
  auto results = build();
  if constexpr (std::same_as<decltype(results), Value>) report(operation, inputs, {&results, 1});
  else report(operation, inputs, results);
  return results;
}

/// Likewise for a primitive that is about to be admitted.
Value admit_observed(Value node);

/// A number that no other node will ever have, unlike its address. The caller holds the Lock.
int64_t identity_of(Node& node);
inline bool has_identity(const Node& node) {
  return node.notes != nullptr && node.notes->identity != 0;
}

/// A new node for the same array, which copies nothing.
Value alias_of(const Value& x);

/// Before the elements of x leave the graph. It throws if they must not.
void note_exit(const Value& x, Exit exit);

/// How many random draws this thread has made.
int64_t& draws_of_thread();

} // namespace afx::graph
