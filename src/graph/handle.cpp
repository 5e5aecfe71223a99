// Variables, and the statements that expression templates build in them.

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/promise.hpp"
#include "runtime/lock.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace afx::detail {
namespace {

using runtime::Lock;

graph::Footprint footprint_of(const Statement& statement) {
  graph::Footprint footprint;
  for (const Value& input : statement.inputs) footprint.add("", input->shape, input->device);
  return footprint;
}

void add_statement(graph::Footprint& footprint, std::string_view operation,
                   const Statement& statement) {
  const Value& first = statement.inputs[0];
  if (statement.inputs.size() == 1) return footprint.add(operation, first->shape, first->device);
  const graph::Footprint own = footprint_of(statement);
  footprint.add(operation, own.shape(), own.device());
}

Value record(Statement& statement) {
  const graph::Footprint footprint = footprint_of(statement);
  Value node =
      graph::make_node(statement.code.back().result_type(), footprint.shape(), footprint.device(),
                       prim::Statement{{statement.code.begin(), statement.code.end()},
                                       {statement.numbers.begin(), statement.numbers.end()}},
                       {std::make_move_iterator(statement.inputs.begin()),
                        std::make_move_iterator(statement.inputs.end())});
  node->marks.unfused = !statement.mode.fusion;
  node->marks.reassociate = statement.mode.reassociate;
  return node;
}

Value empty(DType type, int rank) {
  const Shape shape = rank == 0 ? Shape() : rank == 2 ? Shape(0, 0) : Shape(0);
  return graph::constant(cast_number(0, type), shape, default_device());
}

const Handle* handle_of(const Operand& operand) {
  return operand.named != nullptr ? operand.named : operand.temporary;
}

/// The instruction, in another type if its own would lose a plain number. So `x * 1e-50` is not
/// zero for a large float x, and `x > 1e18` is exact for an int64.
Instruction keeping_numbers(Instruction instruction, std::span<const Operand> operands) {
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

} // namespace

Handle::~Handle() {
  if (places_.load(std::memory_order_acquire) != nullptr) {
    const Lock lock;
    for (Place* place = places_; place != nullptr; place = place->next_) {
      place->variable_ = nullptr;
      place->is_expired_ = true;
    }
  }
  const Value dropped(node_.load(std::memory_order_relaxed));
  delete promise_;
}

Value Handle::share() const {
  if (Node* node = node_.load(std::memory_order_acquire)) return graph::share(*node);
  const Lock lock;
  if (statement_ != nullptr)
    node_.store(record(*std::exchange(statement_, nullptr)).detach(), std::memory_order_release);
  if (promise_ != nullptr && promise_->make) {
    // Making it waits, which lets another thread make it too. The first to finish wins.
    Value made = std::function(promise_->make)();
    if (std::exchange(promise_->make, nullptr))
      node_.store(made.detach(), std::memory_order_release);
  }
  Node* node = node_.load(std::memory_order_relaxed);
  return node != nullptr ? graph::share(*node) : empty(type_, rank_);
}

Shape Handle::shape() const {
  const Lock lock;
  return statement_ != nullptr ? footprint_of(*statement_).shape() : share()->shape;
}

Value Handle::take() {
  Value value = share();
  reset();
  return value;
}

void Handle::reset(Value value) noexcept {
  if (statement_ != nullptr)
    for (Value& input : std::exchange(statement_, nullptr)->inputs) input = {};
  delete std::exchange(promise_, nullptr);
  // Nothing else may use a handle that is being changed, so this needs no atomic exchange.
  const Value old(node_.load(std::memory_order_relaxed));
  node_.store(value.detach(), std::memory_order_relaxed);
}

void Handle::assign(Value value) {
  reset(with_rank(std::move(value), rank_));
  graph::limit_backlog_of_variable(share());
}

void Handle::move_from(Handle& other, Statement* storage) noexcept {
  if (other.statement_ != nullptr && storage != nullptr) {
    const Statement& source = *std::exchange(other.statement_, nullptr);
    std::move(source.inputs.begin(), source.inputs.end(), storage->inputs.begin());
    std::copy(source.numbers.begin(), source.numbers.end(), storage->numbers.begin());
    storage->mode = source.mode;
    statement_ = storage;
  } else if (other.statement_ != nullptr) {
    reset(other.take());
  } else {
    reset(Value(other.node_.exchange(nullptr, std::memory_order_relaxed)));
    promise_ = std::exchange(other.promise_, nullptr);
  }
}

// Threads may slice one variable together, so its list of places is under the lock.

Place::Place(Handle& variable) {
  const Lock lock;
  link(&variable);
}

Place::Place(const Place& other) {
  const Lock lock;
  link(other.variable_);
  is_expired_ = other.is_expired_;
}

Place::~Place() {
  const Lock lock;
  unlink();
}

Handle* Place::take() {
  const Lock lock;
  if (variable_ == nullptr && !is_expired_)
    throw ValueError("assignment: a copy of a slice cannot write to its array; write x(...) = e");
  return unlink();
}

void Place::link(Handle* variable) {
  variable_ = variable;
  if (variable == nullptr) return;
  next_ = variable->places_.load(std::memory_order_relaxed);
  variable->places_.store(this, std::memory_order_release);
}

Handle* Place::unlink() {
  if (variable_ == nullptr) return nullptr;
  Place* place = variable_->places_.load(std::memory_order_relaxed);
  if (place == this) {
    variable_->places_.store(next_, std::memory_order_release);
  } else {
    while (place->next_ != this) place = place->next_;
    place->next_ = next_;
  }
  return std::exchange(variable_, nullptr);
}

void combine(Handle& result, Statement& statement, std::span<const Operand> operands) {
  const Instruction written = statement.code.back();
  const Instruction instruction = keeping_numbers(written, operands);
  const std::string_view name = info(instruction.op).name;
  statement.mode = graph::current_mode();
  // The static code describes an operand only if that is still the statement it started as.
  const bool follows_code =
      instruction.type == written.type &&
      std::all_of(operands.begin(), operands.end(), [&](const Operand& operand) {
        const Statement* inner = operand.inlined ? operand.temporary->deferred() : &statement;
        return inner != nullptr && inner->mode == statement.mode;
      });

  // Everything that can throw comes first, so that an error takes nothing from the operands.
  graph::Footprint footprint;
  bool has_split = false;
  boost::container::small_vector<graph::Argument, 3> arguments;
  for (const Operand& operand : operands) {
    const int position = count_of(arguments);
    if (handle_of(operand) == nullptr) {
      const Handle* other = handle_of(operands[operands.size() - 1 - position]);
      arguments.emplace_back(
          graph::as_operand(operand.number, instruction, position,
                            other != nullptr ? other->type() : instruction.type));
    } else if (operand.inlined && follows_code) {
      add_statement(footprint, name, *operand.temporary->deferred());
      arguments.emplace_back(Value());
    } else {
      const Value& value = arguments.emplace_back(handle_of(operand)->share()).value;
      footprint.add(name, value->shape, value->device);
      graph::limit_backlog_of_operand(value);
      has_split = has_split || value->is_split;
    }
  }

  // Split arrays may not line up. That must be found now, since a move may record a statement.
  if (follows_code && !has_split) {
    auto input = statement.inputs.begin();
    auto number = statement.numbers.begin();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (const Statement* inner =
              operands[i].inlined ? operands[i].temporary->deferred() : nullptr) {
        input = std::move(inner->inputs.begin(), inner->inputs.end(), input);
        number = std::copy(inner->numbers.begin(), inner->numbers.end(), number);
      } else if (arguments[i].is_plain()) {
        *number++ = arguments[i].number;
      } else {
        *input++ = std::move(arguments[i].value);
      }
    }
    result.defer(&statement);
  } else {
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (operands[i].inlined) arguments[i].value = operands[i].temporary->share();
    result.reset(graph::sealed(graph::cast(
        graph::apply(instruction, {arguments.data(), arguments.size()}), written.result_type())));
  }
  for (const Operand& operand : operands)
    if (operand.temporary != nullptr) operand.temporary->reset();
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

DType Source::type() const { return is_plain() ? number.type : value->type; }

Shape shape_of(const Value& x) { return x->shape; }
std::int64_t extent_in(const Shape& shape, int axis) {
  return shape[checked_axis("shape", axis, shape)];
}
Device device_of(const Value& x) { return x->device; }

Value with_rank(Value x, int rank) {
  constexpr std::array kinds{"Scalar", "Vector", "Matrix"};
  if (rank != any_rank && x->shape.ndim() != rank)
    fail<ShapeError>("a {} has rank {}, and cannot hold shape {}", kinds[rank], rank,
                     text(x->shape));
  return x;
}

Value with_shape(Value result, const Shape& shape) {
  if (result->shape != shape)
    fail<ShapeError>(
        "compound assignment: a result of shape {} does not fit a variable of shape {}",
        text(result->shape), text(shape));
  return result;
}

} // namespace afx::detail
