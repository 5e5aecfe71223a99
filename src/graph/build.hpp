#pragma once

// The primitives from which every public operation is composed. Apart from apply(), they trust
// their arguments: the public operation has checked them, and named itself in any error.

#include "graph/node.hpp"

#include <initializer_list>
#include <span>
#include <string_view>

namespace afx::graph {

using Argument = detail::Source;

[[noreturn]] void refuse_devices(std::string_view operation, Device a, Device b);
inline void require_same_device(std::string_view operation, Device a, Device b) {
  if (a != b) refuse_devices(operation, a, b);
}

/// The shape and the device of an elementwise result, gathered operand by operand.
class Footprint {
public:
  Footprint() {} // NOLINT: the default one would clear a shape, which takes as long as the rest
  Footprint(const Footprint&) = delete;
  Footprint& operator=(const Footprint&) = delete;
  ~Footprint() = default;

  /// Throws if this operand does not fit with the earlier ones. Its shape must stay where it is.
  void add(std::string_view operation, const Shape& shape, Device device) {
    if (shape_ == nullptr) {
      shape_ = &shape;
      device_ = device;
      return;
    }
    require_same_device(operation, device_, device);
    if (shape != *shape_ && shape.ndim() > 0) widen(operation, shape);
  }

  const Shape& shape() const { return *shape_; }
  Device device() const { return device_; }

private:
  void widen(std::string_view operation, const Shape& shape);

  const Shape* shape_ = nullptr;
  std::optional<Shape> own_;
  Device device_ = Device::cpu();
};

/// A plain number as `instruction` takes it at `position`, beside an operand of type `other`.
Number as_operand(const Number& number, Instruction instruction, int position, DType other);

/// An elementwise formula. It takes the inputs, which broadcast to `shape`.
Value statement(std::span<const Instruction> code, std::span<const Number> numbers,
                std::span<Value> inputs, const Shape& shape, Device device);
Value apply(Instruction instruction, std::span<const Argument> arguments);
/// With NumPy's promotion and broadcasting.
Value apply(Op op, std::initializer_list<Argument> arguments);

/// `x` itself if it has the type.
Value cast(Value x, DType type);
/// Between types of one size.
Value bit_cast(Value x, DType type);
/// The operands have the function's types.
Value call(const ir::Function& function, std::span<const Value> operands);
/// A new node, which will be row-major once stored; `x` is broadcast to `shape`.
Value copy(Value x, const Shape& shape);
Value copy(Value x);
Value constant(const Number& number, const Shape& shape, Device device);
Value iota(const Shape& shape, Device device);

/// Makes a view whose map and shape are written straight into its node. It holds the Lock.
class ViewBuilder {
public:
  explicit ViewBuilder(Value x) : source_(std::move(x)), node_(new Node(source_.get())) {}

  const Shape& source_shape() const { return source_->shape; }
  prim::View& view() { return *node_->as<prim::View>(); }
  Shape& shape() { return node_->shape; }
  Value finish() &&;

private:
  const runtime::Lock lock_;
  Value source_;
  Value node_;
};

Value view(Value x, const IndexMap& map, const Shape& shape);
/// Likewise, for a view that may be flat.
Value viewed(Value x, const prim::View& how, const Shape& shape);
Value reshape(Value x, const Shape& shape);
/// What is row-major in x is column-major in this.
Value with_axes_reversed(Value x);

/// `axes` are all longer than 1. `shape` may keep or drop axes of extent 1 at will.
Value reduce(ir::Reducer reducer, Value x, AxisSet axes, const Shape& shape);
/// Likewise for a reducer that gives a pair.
std::vector<Value> reduce_to_pair(ir::Reducer reducer, Value x, AxisSet axes, const Shape& shape);

/// Each of `axes` of x has an int64 index, in range, that broadcasts to `shape`. `map` gives the
/// rest.
Value gather(Value x, const IndexMap& map, AxisSet axes, std::span<const Value> indices,
             const Shape& shape);
Value concatenate(prim::Concatenate how, std::span<const Value> pieces, const Shape& shape);
/// x with `value` at the indices that the region gives for those of the value.
Value update(Value x, const IndexMap& region, bool is_flat, Value value);
/// x with `values` put at the row-major `offsets`, to which they broadcast. Negative ones are
/// skipped.
Value scatter(ir::Scatter how, Value x, Value offsets, Value values);
/// Of two matrices of one BLAS type, for which `shape` may drop axes of extent 1, or of two batches
/// of one length.
Value product(Value a, Value b, const Shape& shape);
/// The results of a routine, as prim::results_of() lists them.
std::vector<Value> solve(const prim::Solve& call, Inputs inputs);
/// Likewise. The inputs have one type and one batch.
std::vector<Value> factor(const prim::Matrices& call, Inputs inputs);
/// Any primitive that has no builder of its own. No input is empty, unless the result is.
Value operation(prim::Primitive primitive, DType type, const Shape& shape, Inputs inputs);

/// Tells the planner what a new matrix is like.
Value known_as(jit::Structure structure, Value x);
/// Marks the result of a public operation. With fusion off, that is where its kernel ends.
Value sealed(Value x);

} // namespace afx::graph
