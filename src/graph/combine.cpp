// Joining the operands of an elementwise operation into one statement.

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/promise.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace afx::detail {
namespace {

const Handle* handle_of(const ElementwiseArgument& operand) {
  return operand.named != nullptr ? operand.named : operand.temporary;
}

/// The instruction, in another type if its own would lose a plain number. So `x * 1e-50` is not
/// zero for a large float x, and `x > 1e18` is exact for an int64.
Instruction keeping_numbers(Instruction instruction,
                            std::span<const ElementwiseArgument> operands) {
  // `where` only stores its numbers, and `nextafter` steps in the type that it is given.
  if (!is_inexact(instruction.type) || instruction.op == Op::where ||
      instruction.op == Op::nextafter)
    return instruction;
  const bool is_test = info(instruction.op).rule == Rule::test;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (handle_of(operands[i]) != nullptr) continue;
    const Number& number = operands[i].number;
    const Handle* other = handle_of(operands[operands.size() - 1 - i]);
    if (is_test && is_long_integer(number, other->type())) return {instruction.op, other->type()};
    if (is_ordinary(number, instruction.type)) continue;
    // A subnormal element must still equal the number that it was made from.
    const Fit least = is_test ? Fit::subnormal : Fit::normal;
    for (const DType wider : {DType::float32, DType::float64})
      if (fit_of(number, instruction.type) < least)
        instruction.type = promote(instruction.type, wider);
  }
  return instruction;
}

Number as_operand(std::span<const ElementwiseArgument> operands, int position,
                  Instruction instruction) {
  const Handle* other = handle_of(operands[operands.size() - 1 - position]);
  return graph::as_operand(operands[position].number, instruction, position,
                           other != nullptr ? other->type() : instruction.type);
}

/// 2, 3 or 4, if it is such a power of an array; else 0. Those are recorded as multiplications,
/// whose cost and whose rules the planner knows.
int whole_power(Instruction instruction, std::span<const ElementwiseArgument> operands) {
  if (instruction.op != Op::pow || handle_of(operands[1]) != nullptr) return 0;
  const auto power = number_as<std::complex<double>>(operands[1].number);
  return power == 2.0 || power == 3.0 || power == 4.0 ? static_cast<int>(power.real()) : 0;
}

Value multiplied_out(const Value& base, int power, DType type) {
  const Value x = graph::cast(graph::cast(base, type), is_half(type) ? DType::float32 : type);
  Value square = graph::apply(Op::square, {x});
  if (power == 2) return square;
  return graph::apply(Op::multiply, {square, power == 3 ? x : square});
}

/// If the arrays among the operands are selections under one mask, or the same for each item of
/// those: the promise of any of them.
std::optional<Promise> common_mask(std::span<const ElementwiseArgument> operands) {
  std::optional<Promise> common;
  for (const ElementwiseArgument& operand : operands)
    if (const Handle* handle = handle_of(operand); handle != nullptr && !common)
      common = graph::masked_in(*handle);
  const auto fits = [&](const ElementwiseArgument& operand) {
    const Handle* handle = handle_of(operand);
    if (handle == nullptr) return true;
    const std::optional<Promise> own = graph::masked_in(*handle);
    if (own) return own->selects_like(*common);
    // The shape of another promise would take a wait, during which these might be kept.
    return handle->promised() == nullptr && common->is_shared_by_items(handle->shape());
  };
  return common && std::ranges::all_of(operands, fits) ? common : std::nullopt;
}

/// Records the operation by itself.
[[gnu::noinline]] void combine_now(Handle& result, Instruction written,
                                   std::span<const ElementwiseArgument> operands) {
  const runtime::Lock lock;
  const Instruction instruction = keeping_numbers(written, operands);
  std::optional<Promise> masked = common_mask(operands);
  boost::container::small_vector<graph::Argument, 3> arguments;
  for (const ElementwiseArgument& operand : operands) {
    const Handle* handle = handle_of(operand);
    if (handle == nullptr)
      arguments.emplace_back(as_operand(operands, count_of(arguments), instruction));
    else if (masked && handle->peek() == nullptr && handle->promised() != nullptr)
      arguments.emplace_back(handle->promised()->whole);
    else arguments.emplace_back(handle->share());
  }
  const int power = whole_power(written, operands);
  Value value = graph::sealed(
      graph::cast(power != 0 ? multiplied_out(arguments[0].value, power, instruction.type)
                             : graph::apply(instruction, {arguments.data(), arguments.size()}),
                  written.result_type()));
  if (masked) {
    masked->whole = std::move(value);
    result.defer(new Promise(std::move(*masked)));
  } else {
    result.hold(std::move(value));
  }
  for (const ElementwiseArgument& operand : operands)
    if (operand.temporary != nullptr) operand.temporary->reset();
}

/// Throws if the operands do not broadcast together.
[[gnu::noinline]] void check_shapes(std::string_view name,
                                    std::span<const ElementwiseArgument> operands) {
  std::array<Shape, 3> shapes;
  graph::Footprint footprint;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Handle* handle = handle_of(operands[i]);
    if (handle == nullptr) continue;
    const Statement* inner = handle->deferred();
    footprint.add(name, shapes[i] = handle->shape(),
                  (inner != nullptr ? inner->inputs[0] : handle->share())->device);
  }
}

/// Checks the operands, and gives the statement its shape and those numbers that are new. False if
/// the statement's static code does not describe them, or if they are split arrays, which may not
/// line up: that must be found now, since a move may record a statement.
bool try_describe(Statement& statement, std::span<const ElementwiseArgument> operands) {
  const Instruction instruction = statement.code.back();
  const Shape* shape = nullptr;
  const Node* first = nullptr;
  bool are_alike = true;
  Number* number = statement.numbers.data();
  for (const ElementwiseArgument& operand : operands) {
    const Handle* const handle = handle_of(operand);
    if (handle == nullptr) {
      if (keeping_numbers(instruction, operands).type != instruction.type ||
          whole_power(instruction, operands) != 0)
        return false;
      *number++ = as_operand(operands, static_cast<int>(&operand - operands.data()), instruction);
      continue;
    }
    for (const ElementwiseArgument* earlier = operands.data(); earlier != &operand; ++earlier)
      if (handle == earlier->temporary) return false; // As in `std::move(x) * x`.

    const Node* node = handle->peek();
    const Shape* own = nullptr;
    if (operand.inlined) {
      const Statement* inner = handle->deferred();
      if (inner == nullptr || inner->mode != statement.mode) return false;
      node = inner->inputs[0].get();
      own = inner->shape;
      number += inner->numbers.size();
    } else {
      if (node == nullptr && handle->promised() != nullptr) return false;
      if (node == nullptr || !graph::Journal::own().is_quiet())
        graph::limit_backlog_of_operand(handle->share());
      node = handle->peek();
      if (node == nullptr || node->is_split) return false;
      own = &node->shape;
    }
    if (first == nullptr) first = node;
    are_alike = are_alike && own != nullptr && node->device == first->device &&
                (shape == nullptr || shape->ndim() == 0 || own->ndim() == 0 || *own == *shape);
    if (shape == nullptr || shape->ndim() == 0) shape = own;
  }
  if (!are_alike) check_shapes(info(instruction.op).name, operands);
  statement.shape = are_alike ? shape : nullptr;
  return true;
}

/// The statement's own inputs are still empty.
void take_leaves(Statement& statement, std::span<const ElementwiseArgument> operands) noexcept {
  Value* input = statement.inputs.data();
  Number* number = statement.numbers.data();
  for (const ElementwiseArgument& operand : operands) {
    if (operand.inlined) {
      const Statement& inner = *operand.temporary->deferred();
      for (Value& leaf : inner.inputs) new (input++) Value(std::move(leaf));
      for (const Number& plain : inner.numbers) *number++ = plain;
      operand.temporary->surrender();
    } else if (operand.temporary != nullptr) {
      new (input++) Value(operand.temporary->surrender());
    } else if (operand.named != nullptr) {
      new (input++) Value(graph::share(*operand.named->peek()));
    } else {
      ++number;
    }
  }
}

} // namespace

void combine(Handle& result, Statement& statement, std::span<const ElementwiseArgument> operands) {
  statement.mode = graph::current_mode();
  // Everything that can throw comes first, so that an error takes nothing from the operands.
  if (!try_describe(statement, operands))
    return combine_now(result, statement.code.back(), operands);
  take_leaves(statement, operands);
  result.defer(&statement);
}

void refuse_vector_with_column(const char* operation, std::span<const KindedOperand> operands) {
  for (const KindedOperand& matrix : operands) {
    if (matrix.kind != Kind::matrix) continue;
    const Shape shape = matrix.handle->shape();
    if (shape[1] != 1 || shape[0] == 1) continue;
    for (const KindedOperand& vector : operands)
      if (vector.kind == Kind::vector && vector.handle->shape()[0] == shape[0])
        fail<ShapeError>(
            "{0}: a Vector of {1} and a Matrix of shape ({1}, 1) would give ({1}, {1}); "
            "write ravel(A) to pair their elements, or v.t() for every pair",
            operation, shape[0]);
  }
}

} // namespace afx::detail
