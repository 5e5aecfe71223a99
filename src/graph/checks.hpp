#pragma once

// Failures that only the device knows of. A fallible result carries a status word, itself a node,
// and everything computed from the result inherits it. Nothing waits for the word until a read.

#include "graph/node.hpp"

#include <exception>
#include <functional>

namespace afx::graph {

struct Check {
  /// One integer, which is zero on success. It is dropped once it has been read.
  Value status;
  /// Throws the error that a status stands for.
  std::function<void(int64_t)> raise;
  int64_t code = 0;
  /// The check of a composite operation has no word of its own. Once the operation is lowered, it
  /// stands for these.
  std::vector<std::shared_ptr<Check>> parts = {};
  bool is_listed = false; ///< In the list that is being made.

  void settle(const Number& word);
  /// Takes the checks of `values` as its parts, but for the `inherited` ones.
  void stand_for(std::span<const Value> values, const Checks& inherited);
  bool has_passed() const;
};

/// Shows `visit` each check of a list, or else the parts that it stands for.
template <class Visit>
void for_each_check(std::span<const std::shared_ptr<Check>> list, const Visit& visit) {
  for (const std::shared_ptr<Check>& check : list) {
    if (check->parts.empty()) visit(check);
    else for_each_check(check->parts, visit);
  }
}

Checks merged(const Checks& a, const Checks& b);
Checks checks_of(std::span<const Value> values);

/// Makes nodes that nothing else refers to yet depend on `status`.
std::shared_ptr<Check> add_check(std::span<const Value> values, Value status,
                                 std::function<void(int64_t)> raise);

/// The checks of these stored values whose status words are unread, and on the device of the first.
SmallVector<std::shared_ptr<Check>> open_checks(std::span<const Value> values);

/// Reads the status words of a value. Only its first failure, if any, remains.
void settle_checks(const Value& x);

} // namespace afx::graph
