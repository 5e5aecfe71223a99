#pragma once

// Failures that only the device knows of. A fallible result carries a check, and everything
// computed from the result inherits it. Nothing waits for a check's status until a read.

#include "graph/node.hpp"
#include "runtime/status_words.hpp"

#include <functional>

namespace afx::graph {

/// Its status is one integer, which is zero on success. That is a node or, for indices, a word to
/// which the kernels that use them report.
struct Check {
  /// Throws the error that a status stands for.
  std::function<void(int64_t)> raise;
  Device device;
  Value status = {};
  runtime::StatusWords::Word word = {};
  /// The node that checks the indices, until an evaluation has computed it.
  Node* checker = nullptr;
  /// A twin of that node, if it died first.
  Value orphan = {};
  /// The check of a composite operation has no status of its own. Once the operation is lowered, it
  /// stands for these.
  std::vector<std::shared_ptr<Check>> parts = {};
  bool is_open = true; ///< It has a status, which has yet to be read.
  int64_t code = 0;
  std::uint64_t visit = 0;

  void settle(int64_t read);
  /// Takes the checks of `values` as its parts, but for the `inherited` ones.
  void stand_for(std::span<const Value> values, const Checks& inherited);
};

using CheckList = std::vector<std::shared_ptr<Check>>;

/// Some checks, in order: a single one, or the union of two sets. A union only points to its
/// halves, so a loop of gathers pays the same for each.
struct CheckSet {
  explicit CheckSet(std::shared_ptr<Check> one);
  CheckSet(Checks first, Checks second);
  ~CheckSet();
  CheckSet(const CheckSet&) = delete;
  CheckSet& operator=(const CheckSet&) = delete;

  std::shared_ptr<Check> check;
  std::array<Checks, 2> halves;
  int depth = 1; ///< It is 0 once they have all passed.
  bool has_pending_status;
  std::uint64_t visit = 0;
};

Checks merged(const Checks& a, const Checks& b);
Checks only(std::shared_ptr<Check> check);
/// Those that have not passed, each once, with the parts of a check in its place.
CheckList listed(const Checks& checks);

/// Empties a set whose checks have all passed, and the sets that it is made of.
void clear(const Checks& checks);

/// Makes nodes that nothing else refers to yet depend on `status`.
std::shared_ptr<Check> add_check(std::span<const Value> values, Value status,
                                 std::function<void(int64_t)> raise);
/// x, with a check of `status`.
Value checked(const Value& x, const Value& status, const std::function<void(int64_t)>& raise);
/// int64 indices into an axis, counted from its front. The result has a check, which fails with an
/// index that is out of range.
Value with_index_check(const Value& indices, int64_t extent, std::function<void(int64_t)> raise);
/// For the node that with_index_check() made, when a plan that computes all of it has started.
void mark_checked(Node& checker);
/// Likewise, when it is about to die unchecked.
void leave_orphan(Node& checker);

/// Shows `visit` the statuses among some checks that are not yet computed.
void for_each_pending_status(const Checks& checks, const std::function<void(const Value&)>& visit);

} // namespace afx::graph
