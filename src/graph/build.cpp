#include "graph/build.hpp"

#include "graph/backlog.hpp"
#include "graph/observe.hpp"
#include "graph/split.hpp"
#include "graph/traversal.hpp"
#include "runtime/lock.hpp"
#include "support/reshape_maps.hpp"
#include "support/text.hpp"

#include <boost/container/static_vector.hpp>

namespace afx::graph {
namespace {

using runtime::Lock;

/// A node of a primitive that is small enough to be cheap to copy.
template <class P> Value derived_from(Value x, DType type, const Shape& shape, const P& primitive) {
  const Lock lock;
  limit_backlog_of_operand(x);
  Value node(new Node(type, shape, x->device, std::in_place_type<P>));
  *node->as<P>() = primitive;
  node->inputs.push_back(std::move(x));
  return admit(std::move(node));
}

Value derived(DType type, const Shape& shape, Form&& form, Inputs&& inputs) {
  for (const Value& input : inputs) limit_backlog_of_operand(input);
  const Device device = inputs[0]->device;
  return make_node(type, shape, device, std::move(form), std::move(inputs));
}

Value converted(Value x, DType type, const Shape& shape) {
  const std::array<Instruction, 2> code{{{Op::input, x->type}, {Op::cast, type}}};
  limit_backlog_of_operand(x);
  return statement(code, {}, {&x, 1}, shape, x->device);
}

Value make_view(Value x, const IndexMap& map, bool is_flat, const Shape& shape) {
  ViewBuilder builder(std::move(x));
  builder.view().map.append(map);
  builder.view().is_flat = is_flat;
  builder.shape() = shape;
  return std::move(builder).finish();
}

[[gnu::noinline]] Value observed_view(const Value& x, const prim::View& how, const Shape& shape) {
  return observe(how, {x}, [&] { return viewed(x, how, shape); });
}

} // namespace

void refuse_devices(std::string_view operation, Device a, Device b) {
  fail<DeviceError>("{}: the operands are on {} and {}; move one with .to()", operation, text(a),
                    text(b));
}

void Footprint::widen(std::string_view operation, const Shape& shape) {
  const auto common = broadcast(*shape_, shape);
  if (!common)
    fail<ShapeError>("{}: shapes {} and {} do not broadcast", operation, text(*shape_),
                     text(shape));
  if (*common == *shape_) return;
  if (*common == shape) {
    shape_ = &shape;
    return;
  }
  require_valid(operation, *common);
  shape_ = &own_.emplace(*common);
}

[[gnu::flatten]] Value statement(std::span<const Instruction> code, std::span<const Number> numbers,
                                 std::span<Value> inputs, const Shape& shape, Device device) {
  const Lock lock;
  Value node(
      new Node(code.back().result_type(), shape, device, std::in_place_type<prim::Statement>));
  prim::Statement& own = *node->as<prim::Statement>();
  own.code.assign(code.data(), code.data() + code.size());
  for (const Number& number : numbers) own.numbers.push_back(number);
  for (Value& input : inputs) node->inputs.push_back(std::move(input));
  return admit(std::move(node));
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
  boost::container::static_vector<Instruction, 4> code;
  boost::container::static_vector<Number, 3> numbers;
  boost::container::static_vector<Value, 3> inputs;
  for (int i = 0; i < count_of(arguments); ++i) {
    const Argument& argument = arguments[i];
    code.push_back({argument.is_plain() ? Op::number : Op::input, argument.type()});
    if (argument.is_plain()) {
      numbers.push_back(
          as_operand(argument.number, instruction, i, arguments[arguments.size() - 1 - i].type()));
    } else {
      footprint.add(info(instruction.op).name, argument.value->shape, argument.value->device);
      limit_backlog_of_operand(argument.value);
      inputs.push_back(argument.value);
    }
  }
  code.push_back(instruction);
  return statement({code.data(), code.size()}, {numbers.data(), numbers.size()},
                   {inputs.data(), inputs.size()}, footprint.shape(), footprint.device());
}

Value apply(Op op, std::initializer_list<Argument> arguments) {
  std::array<detail::Argument, 3> types{};
  std::size_t count = 0;
  for (const Argument& argument : arguments)
    types[count++] = {argument.type(), argument.is_plain()};
  return graph::apply(resolve(op, std::span(types).first(count)), std::span(arguments));
}

Value cast(Value x, DType type) {
  const Shape& shape = x->shape;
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
  const std::array<Instruction, 2> code{{{Op::number, number.type}, {Op::cast, number.type}}};
  return statement(code, {&number, 1}, {}, shape, device);
}

Value iota(const Shape& shape, Device device) {
  return make_node(DType::int64, shape, device, prim::Iota{});
}

[[gnu::flatten]] Value ViewBuilder::finish() && {
  if (shape() == source_->shape && !view().is_flat && view().map == IndexMap::identity(shape()))
    return std::move(source_);
  if (is_observed(source_)) [[unlikely]]
    return observed_view(source_, view(), shape());
  limit_backlog_of_operand(source_);
  await(*source_);
  if (const auto* inner = source_->as<prim::View>()) {
    view() = composed(*inner, view());
    source_ = Value(source_->inputs[0]);
  }
  node_->measure();
  node_->inputs.push_back(std::move(source_));
  return admit(std::move(node_));
}

Value view(Value x, const IndexMap& map, const Shape& shape) {
  if (shape == x->shape && map == IndexMap::identity(shape)) return x;
  return make_view(std::move(x), map, false, shape);
}

Value viewed(Value x, const prim::View& how, const Shape& shape) {
  return make_view(std::move(x), how.map, how.is_flat, shape);
}

Value reshape(Value x, const Shape& shape) {
  if (shape == x->shape) return x;
  if (x->size() == 0) return make_view(std::move(x), {}, false, shape);
  if (is_observed(x)) return observe(whole::Reshape(), {x}, [&] { return reshape(x, shape); });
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
  const IndexMap map = flat_map(x->shape, shape);
  return make_view(std::move(x), map, true, shape);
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
  Value result = derived_from(std::move(x), type, shape, prim::Reduce{reducer, axes});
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

Value gather(Value x, const IndexMap& map, AxisSet axes, std::span<const Value> indices,
             const Shape& shape) {
  const DType type = x->type;
  const Lock lock;
  limit_backlog_of_operand(x);
  for (const Value& index : indices) limit_backlog_of_operand(index);
  Value node(new Node(type, shape, x->device, std::in_place_type<prim::Gather>));
  node->as<prim::Gather>()->map.append(map);
  node->as<prim::Gather>()->axes = axes;
  node->inputs.push_back(std::move(x));
  for (const Value& index : indices) node->inputs.push_back(index);
  Value result = admit(std::move(node));
  watch(result);
  return result;
}

Value concatenate(prim::Concatenate how, std::span<const Value> pieces, const Shape& shape) {
  const Lock lock;
  for (const Value& piece : pieces) limit_backlog_of_operand(piece);
  Value node(
      new Node(pieces[0]->type, shape, pieces[0]->device, std::in_place_type<prim::Concatenate>));
  *node->as<prim::Concatenate>() = how;
  for (const Value& piece : pieces) node->inputs.push_back(piece);
  return admit(std::move(node));
}

[[gnu::flatten]] Value update(Value x, const IndexMap& region, bool is_flat, Value value) {
  const Lock lock;
  limit_backlog_of_operand(x);
  limit_backlog_of_operand(value);
  Value node(new Node(x->type, x->shape, x->device, std::in_place_type<prim::Update>));
  node->as<prim::Update>()->region.append(region);
  node->as<prim::Update>()->is_flat = is_flat;
  node->inputs.push_back(std::move(x));
  node->inputs.push_back(std::move(value));
  return admit(std::move(node));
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

std::vector<Value> factor(const prim::Matrices& call, Inputs inputs) {
  const Lock lock;
  const DType type = inputs[0]->type;
  const Shape batch = batch_of(inputs[0]->shape);
  return results_of(derived(type, batch, call, std::move(inputs)), results_of(call, type, batch));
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
