#include "graph/build.hpp"

#include "graph/backlog.hpp"
#include "graph/split.hpp"
#include "graph/traversal.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

namespace afx::graph {
namespace {

using runtime::Lock;

Value derived(DType type, const Shape& shape, Form&& form, Inputs&& inputs) {
  for (const Value& input : inputs) limit_backlog_of_operand(input);
  const Device device = inputs[0]->device;
  return make_node(type, shape, device, std::move(form), std::move(inputs));
}

Value converted(Value x, DType type, const Shape& shape) {
  prim::Statement statement{{{Op::input, x->type}, {Op::cast, type}}, {}};
  return derived(type, shape, std::move(statement), {std::move(x)});
}

Value make_view(Value x, prim::View view, const Shape& shape) {
  const Lock lock;
  await(*x);
  const DType type = x->type;
  if (const auto* inner = x->as<prim::View>()) {
    view = composed(*inner, view);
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
  prim::Statement statement;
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
  return derived(function.result, footprint.shape(), prim::Call{&function},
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
                   prim::Statement{{{Op::number, number.type}, {Op::cast, number.type}}, {number}});
}

Value iota(const Shape& shape, Device device) {
  return make_node(DType::int64, shape, device, prim::Iota{});
}

Value view(Value x, const IndexMap& map, const Shape& shape) {
  if (shape == x->shape && map == IndexMap::identity(shape)) return x;
  return make_view(std::move(x), {map, false}, shape);
}

Value viewed(Value x, prim::View how, const Shape& shape) {
  return make_view(std::move(x), std::move(how), shape);
}

Value reshape(Value x, const Shape& shape) {
  if (shape == x->shape) return x;
  if (x->size() == 0) return make_view(std::move(x), {}, shape);
  if (const auto map = splitting_map(x->shape, shape)) return view(std::move(x), *map, shape);

  const Lock lock;
  await(*x);
  settle(*x);
  if (const auto layout = x->is_pending() ? std::nullopt : x->layout().reshaped(shape))
    return make_stored(x->type, x->device, x->stored().buffer, *layout, x->checks);
  if (const auto* view = x->as<prim::View>();
      view != nullptr && x->inputs[0]->size() == x->size() &&
      view->map.applied_to(Layout::row_major(x->inputs[0]->shape), x->shape) ==
          Layout::row_major(x->shape))
    return reshape(x->inputs[0], shape);
  if (!x->is_pending() || x->is<prim::View>()) x = sealed(copy(std::move(x)));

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
  Value result = derived(type, shape, prim::Reduce{reducer, axes}, {std::move(x)});
  watch(result);
  return result;
}

std::vector<Value> reduce_to_pair(ir::Reducer reducer, Value x, AxisSet axes, const Shape& shape) {
  const ArrayType type{ir::result_type(reducer, x->type), shape};
  if (shape.elements() == 0) return {2, reduce(reducer, std::move(x), axes, shape)};
  if (const Split* split = split_of(x))
    return split->partition->reduce_to_pair({reducer, axes}, x, shape);
  const Lock lock;
  return results_of(derived(type.type, shape, prim::Reduce{reducer, axes}, {std::move(x)}),
                    std::array{type, type});
}

Value gather(Value x, IndexMap map, AxisSet axes, std::span<const Value> indices,
             const Shape& shape) {
  const DType type = x->type;
  Inputs inputs{std::move(x)};
  inputs.insert(inputs.end(), indices.begin(), indices.end());
  Value result = derived(type, shape, prim::Gather{std::move(map), axes}, std::move(inputs));
  watch(result);
  return result;
}

Value update(Value x, prim::Update write, Value value) {
  const Node& base = *x;
  return derived(base.type, base.shape, std::move(write), {std::move(x), std::move(value)});
}

Value scatter(ir::Scatter how, Value x, Value offsets, Value values) {
  if (offsets->size() == 0) return x;
  const Node& base = *x;
  return derived(base.type, base.shape, prim::Scatter{how},
                 {std::move(x), std::move(offsets), std::move(values)});
}

Value product(Value a, Value b, const Shape& shape) {
  const DType type = a->type;
  Value result = derived(type, shape, prim::Product{}, {std::move(a), std::move(b)});
  if (real_type(type) == DType::float32) result->marks.precision = detail::options().precision;
  watch(result);
  return result;
}

std::vector<Value> solve(const prim::Solve& call, Inputs inputs) {
  const Lock lock;
  const std::vector<ArrayType> types = results_of(call, inputs[0]->type, inputs[0]->shape);
  return results_of(derived(types[0].type, {}, call, std::move(inputs)), types);
}

Value operation(prim::Primitive primitive, DType type, const Shape& shape, Inputs inputs) {
  Value result = derived(type, shape, std::move(primitive), std::move(inputs));
  watch(result);
  return result;
}

Value known_as(jit::Structure structure, Value x) {
  const Lock lock;
  x->marks.structure = structure;
  return x;
}

Value sealed(Value x) {
  if (current_mode().fusion) return x;
  const Lock lock;
  Node& node = *own_part(x);
  if (x->references == 1 && node.references == 1 && node.is_pending() && !node.is<prim::View>())
    node.marks.unfused = true;
  return x;
}

} // namespace afx::graph
