#pragma once

#include "graph/settings.hpp"
#include "ir/composites.hpp"

namespace afx::graph {

/// What a Composite node holds.
struct CompositeCall {
  composite::Operation operation;
  Settings settings;
  /// Stands for the checks that its route will make, if it can fail.
  std::weak_ptr<Check> check = {};
};

/// The results of an operation, which stays whole until they are needed.
///
/// Some are lowered at once: one on a split array, so that its collectives keep their order; one on
/// an empty array; and one so large that a library may refuse it, so that the error is on its line.
std::vector<Value> record(composite::Operation operation, Inputs inputs,
                          std::span<const ArrayType> results);
inline Value record(composite::Operation operation, Inputs inputs, const ArrayType& result) {
  return std::move(record(std::move(operation), std::move(inputs), {&result, 1}).front());
}

/// Gives the results of a Composite node the primitives of its route. A route that checks itself
/// computes, and lets other threads in.
void lower_composite(Node& node);
/// Whether this thread is doing that.
bool is_lowering();

/// Picks a route, and builds its results. It is defined in src/lower.
std::vector<Value> lowered(const composite::Operation& operation, const Inputs& inputs);

} // namespace afx::graph
