#pragma once

// One recorded operation, as the rules of the transformations see it.

#include "graph/observe.hpp"
#include "ops/compose.hpp"

namespace afx::transforms {

using namespace ops;
using graph::Inputs;
using graph::Operation;
using graph::SmallVector;
using Values = std::vector<Value>;
using Function = std::function<Values(Values)>;

/// All that there is to know of an array but its elements.
struct Spec {
  explicit Spec(const Value& x);

  int64_t bytes() const { return shape.elements() * size_of(type); }
  Value zeros() const { return ops::zeros(type, shape, device); }

  DType type;
  Device device;
  Shape shape;
  int split_axis = 0;
  std::shared_ptr<const graph::Partition> partition; ///< Null unless it is split.

  friend bool operator==(const Spec&, const Spec&) = default;
};

/// An input or a result of a step.
struct StepArray {
  const Shape& shape() const { return spec->shape; }
  DType type() const { return spec->type; }

  const Spec* spec;
  Value value; ///< In reverse mode, it is null unless the rule has asked for it.
  bool varies; ///< It has a derivative by the arguments.
};

struct Step {
  const StepArray& input() const { return inputs.front(); }
  const StepArray& result() const { return results.front(); }

  const Operation& operation;
  SmallVector<StepArray, 8> inputs = {};
  SmallVector<StepArray, 1> results = {};
};

/// Records an operation again, on these inputs, for results of these types.
Inputs perform(const Operation& operation, Inputs inputs, std::span<const graph::ArrayType> results,
               Device device);
/// Likewise, for inputs with the shapes of the step's.
Inputs perform(const Step& step, Inputs inputs);

inline bool is_null(const Value& x) { return x.get() == nullptr; }

} // namespace afx::transforms
