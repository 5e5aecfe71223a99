#include "graph/build.hpp"

#include "graph/backlog.hpp"
#include "graph/traversal.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

namespace afx::graph {
namespace {

using runtime::Lock;

Value derived(DType type, const Shape& shape, Form form, Inputs inputs) {
  for (const Value& input : inputs) limit_backlog_of_operand(input);
  const Device device = inputs[0]->device;
  return make_node(type, shape, device, std::move(form), std::move(inputs));
}

Value converted(Value x, DType type, const Shape& shape) {
  Elementwise statement{{{Op::input, x->type}, {Op::cast, type}}, {}};
  return derived(type, shape, std::move(statement), {std::move(x)});
}

Value make_view(Value x, View view, const Shape& shape) {
  const Lock lock;
  settle(*x);
  const DType type = x->type;
  if (!x->is_pending())
    return make_stored(type, x->device, x->stored().buffer, view.map.applied_to(x->layout(), shape),
                       x->checks);
  if (const View* inner = x->as<View>()) {
    view = {inner->map.after(view.map), inner->flat};
    x = Value(x->inputs[0]);
  }
  return derived(type, shape, std::move(view), {std::move(x)});
}

/// The map of a reshape that only splits axes, or adds or drops those of extent 1.
std::optional<IndexMap> splitting_map(const Shape& from, const Shape& to) {
  IndexMap map;
  int axis = from.ndim();
  int64_t step = 1;
  for (int loop = to.ndim() - 1; loop >= 0; --loop) {
    if (to[loop] == 1) continue;
    while (axis == from.ndim() || step == from[axis]) {
      --axis;
      step = 1;
    }
    if (from[axis] / step % to[loop] != 0) return std::nullopt;
    map.add(axis, loop, step);
    step *= to[loop];
  }
  return map;
}

} // namespace

void require_same_device(std::string_view operation, Device a, Device b) {
  if (a != b)
    fail<DeviceError>("{}: the operands are on {} and {}; move one with .to()", operation, text(a),
                      text(b));
}

void Footprint::add(std::string_view operation, const Shape& shape, Device device) {
  if (!shape_) {
    shape_ = shape;
    device_ = device;
    return;
  }
  require_same_device(operation, device_, device);
  if (shape == *shape_) return;
  const auto common = broadcast(*shape_, shape);
  if (!common)
    fail<ShapeError>("{}: shapes {} and {} do not broadcast", operation, text(*shape_),
                     text(shape));
  require_valid(operation, *common);
  shape_ = *common;
}

Number as_operand(const Number& number, Instruction instruction, int position, DType other) {
  // Integers of mixed signs keep their types, so that they can be compared exactly.
  const bool is_mixed = info(instruction.op).rule == detail::Rule::test &&
                        instruction.type == DType::float64 && !is_inexact(number.type) &&
                        !is_inexact(other);
  return is_mixed ? number : convert(number, instruction.operand_type(position));
}

Value apply(Instruction instruction, std::span<const Argument> arguments) {
  Footprint footprint;
  Elementwise statement;
  Inputs inputs;
  for (int i = 0; i < count_of(arguments); ++i) {
    const Argument& argument = arguments[i];
    statement.code.push_back({argument.is_plain() ? Op::number : Op::input, argument.type()});
    if (argument.is_plain()) {
      statement.numbers.push_back(
          as_operand(argument.number, instruction, i, arguments[arguments.size() - 1 - i].type()));
    } else {
      footprint.add(info(instruction.op).name, argument.value->shape, argument.value->device);
      inputs.push_back(argument.value);
    }
  }
  statement.code.push_back(instruction);
  return derived(instruction.result_type(), footprint.shape(), std::move(statement),
                 std::move(inputs));
}

Value apply(Op op, std::initializer_list<Argument> arguments) {
  std::array<detail::Argument, 3> types{};
  std::size_t count = 0;
  for (const Argument& argument : arguments)
    types[count++] = {argument.type(), argument.is_plain()};
  return graph::apply(resolve(op, std::span(types).first(count)), std::span(arguments));
}

Value cast(Value x, DType type) {
  const Shape shape = x->shape;
  return x->type == type ? std::move(x) : converted(std::move(x), type, shape);
}

Value bit_cast(Value x, DType type) {
  const Argument argument(std::move(x));
  return graph::apply({Op::bit_cast, type}, {&argument, 1});
}

Value call(const ir::Function& function, std::span<const Value> operands) {
  Footprint footprint;
  for (const Value& operand : operands)
    footprint.add(function.name, operand->shape, operand->device);
  return derived(function.result, footprint.shape(), Elementwise{{}, {}, &function},
                 {operands.begin(), operands.end()});
}

Value copy(Value x, const Shape& shape) {
  const DType type = x->type;
  return converted(std::move(x), type, shape);
}

Value copy(Value x) {
  const Shape shape = x->shape;
  return copy(std::move(x), shape);
}

Value constant(const Number& number, const Shape& shape, Device device) {
  return make_node(number.type, shape, device,
                   Elementwise{{{Op::number, number.type}, {Op::cast, number.type}}, {number}});
}

Value iota(const Shape& shape, Device device) {
  return make_node(DType::int64, shape, device, Iota{});
}

Value view(Value x, const IndexMap& map, const Shape& shape) {
  if (shape == x->shape && map == IndexMap::identity(shape)) return x;
  return make_view(std::move(x), {map, false}, shape);
}

Value reshape(Value x, const Shape& shape) {
  if (shape == x->shape) return x;
  if (x->size() == 0) return make_view(std::move(x), {}, shape);
  if (const auto map = splitting_map(x->shape, shape)) return view(std::move(x), *map, shape);

  const Lock lock;
  settle(*x);
  if (const auto layout = x->is_pending() ? std::nullopt : x->layout().reshaped(shape))
    return make_stored(x->type, x->device, x->stored().buffer, *layout, x->checks);
  if (!x->is_pending() || x->is<View>()) x = sealed(copy(std::move(x)));

  int last = x->shape.ndim() - 1;
  while (x->shape[last] == 1) --last;
  IndexMap map;
  const Shape strides = Layout::row_major(shape).strides;
  for (int loop = 0; loop < shape.ndim(); ++loop) map.add(last, loop, strides[loop]);
  return make_view(std::move(x), {map, true}, shape);
}

Value with_axes_reversed(Value x) {
  const Shape shape = reversed(x->shape);
  IndexMap map;
  for (int loop = 0; loop < shape.ndim(); ++loop)
    if (shape[loop] != 1) map.add(shape.ndim() - 1 - loop, loop, 1);
  return view(std::move(x), map, shape);
}

Value reduce(ir::Reducer reducer, Value x, AxisSet axes, const Shape& shape) {
  const DType type = ir::result_type(reducer, x->type);
  Value result = derived(type, shape, Reduce{reducer, axes}, {std::move(x)});
  watch(result);
  return result;
}

Value scan(ir::Reducer reducer, Value x, int axis) {
  const Node& input = *x;
  return derived(input.type, input.shape, Scan{reducer, axis}, {std::move(x)});
}

Value gather(Value x, IndexMap map, AxisSet axes, std::span<const Value> indices,
             const Shape& shape) {
  const DType type = x->type;
  Inputs inputs{std::move(x)};
  inputs.insert(inputs.end(), indices.begin(), indices.end());
  Value result = derived(type, shape, Gather{std::move(map), axes}, std::move(inputs));
  watch(result);
  return result;
}

Value scatter(ir::Scatter how, Value x, Value offsets, Value values) {
  if (offsets->size() == 0) return x;
  const Node& base = *x;
  return derived(base.type, base.shape, Scatter{how},
                 {std::move(x), std::move(offsets), std::move(values)});
}

Value product(Value a, Value b, const Shape& shape) {
  const DType type = a->type;
  Value result = derived(type, shape, Product{}, {std::move(a), std::move(b)});
  if (real_type(type) == DType::float32) result->precision = detail::options().precision;
  watch(result);
  return result;
}

std::vector<Value> solver(const ir::Solver& call, Inputs inputs,
                          std::vector<jit::ArrayType> others) {
  const Lock lock;
  std::vector<jit::ArrayType> types{{inputs[0]->type, inputs[0]->shape}};
  types.insert(types.end(), others.begin(), others.end());
  types.push_back({DType::int32, call.batch == 1 ? Shape() : Shape(call.batch)});
  const Value node = derived(call.type, {}, Solver{call, types, std::vector<Node*>(types.size())},
                             std::move(inputs));

  std::vector<Value> results;
  for (int i = 0; i < count_of(types); ++i) {
    results.push_back(make_node(types[i].type, types[i].shape, node->device, Result{i}, {node}));
    node->as<Solver>()->pending_results[i] = results.back().get();
  }
  return results;
}

Value transform(const ir::Transform& call, DType type, const Shape& shape, Inputs inputs) {
  Value result = derived(type, shape, Transform{call}, std::move(inputs));
  watch(result);
  return result;
}

Value known_as(jit::Structure structure, Value x) {
  const Lock lock;
  x->structure = structure;
  return x;
}

Value sealed(Value x) {
  if (current_mode().fusion) return x;
  const Lock lock;
  Node& node = *own_part(x);
  if (x->references == 1 && node.references == 1 && node.is_pending() && !node.is<View>())
    node.unfused = true;
  return x;
}

} // namespace afx::graph
