// Variables, and the statements that expression templates build in them.

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/promise.hpp"
#include "graph/retention.hpp"
#include "runtime/lock.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace afx::detail {
namespace {

using runtime::Lock;

Shape shape_of_result(const Statement& statement) {
  graph::Footprint footprint;
  for (const Value& input : statement.inputs) footprint.add("", input->shape, input->device);
  return footprint.shape();
}

Value record(Statement& statement) {
  const auto in_shape = [&](const Shape& shape) {
    return graph::statement(statement.code, statement.numbers, statement.inputs, shape,
                            statement.inputs[0]->device);
  };
  const Lock lock;
  Value node = statement.shape != nullptr ? in_shape(*statement.shape)
                                          : in_shape(shape_of_result(statement));
  node->marks.unfused = !statement.mode.fusion;
  node->marks.reassociate = statement.mode.reassociate;
  return node;
}

Value empty(DType type, int rank) {
  const Shape shape = rank == 0 ? Shape() : rank == 2 ? Shape(0, 0) : Shape(0);
  return graph::constant(cast_number(0, type), shape, default_device());
}

} // namespace

void Handle::let_go() noexcept {
  if (Anchor* anchor = anchor_.load(std::memory_order_acquire)) {
    anchor->variable = nullptr;
    release(anchor);
  }
  const Value dropped(node_.load(std::memory_order_relaxed));
  delete promise_;
}

Value Handle::share() const {
  if (Node* node = node_.load(std::memory_order_acquire)) return graph::share(*node);
  const Lock lock;
  if (statement_ != nullptr)
    node_.store(record(*std::exchange(statement_, nullptr)).detach(), std::memory_order_release);
  if (promise_ != nullptr && promise_->whole.get() != nullptr) {
    // Making it waits, which lets another thread make it too. The first to finish wins.
    const Promise promise = *promise_;
    Value made = promise.compact(promise.whole);
    if (std::exchange(*promise_, {}).whole.get() != nullptr)
      node_.store(made.detach(), std::memory_order_release);
  }
  Node* node = node_.load(std::memory_order_relaxed);
  return node != nullptr ? graph::share(*node) : empty(type_, rank_);
}

Shape Handle::shape() const {
  const Lock lock;
  return statement_ != nullptr ? shape_of_result(*statement_) : share()->shape;
}

Value Handle::take() {
  if (statement_ != nullptr) return record(*std::exchange(statement_, nullptr));
  if (promise_ == nullptr && peek() != nullptr) return surrender();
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
  const Lock lock;
  reset(with_rank(std::move(value), rank_));
  peek()->was_assigned = true;
  ++graph::watch_list().quiet_assignments;
  if (!graph::Journal::own().is_quiet()) graph::limit_backlog_of_variable(share());
}

bool Handle::try_copy_promise(const Handle& other) {
  std::optional<Promise> promise = graph::masked_in(other);
  if (!promise || (rank_ != any_rank && rank_ != promise->axis + 1 + promise->later_axes()))
    return false;
  reset();
  promise_ = new Promise(std::move(*promise));
  graph::limit_backlog_of_variable(promise_->whole);
  return true;
}

void Handle::move_from(Handle& other, Statement* storage) noexcept {
  if (other.statement_ != nullptr && storage != nullptr) {
    const Statement& source = *std::exchange(other.statement_, nullptr);
    std::move(source.inputs.begin(), source.inputs.end(), storage->inputs.begin());
    std::copy(source.numbers.begin(), source.numbers.end(), storage->numbers.begin());
    storage->mode = source.mode;
    storage->shape = source.shape;
    statement_ = storage;
  } else if (other.statement_ != nullptr) {
    reset(other.take());
  } else {
    reset(Value(other.node_.exchange(nullptr, std::memory_order_relaxed)));
    promise_ = std::exchange(other.promise_, nullptr);
  }
}

void release(Anchor* anchor) noexcept {
  if (anchor->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
    runtime::recycle(anchor, sizeof *anchor);
}

WriteTarget::WriteTarget(Handle& variable)
    : anchor_(variable.anchor_.load(std::memory_order_acquire)) {
  if (anchor_ == nullptr) {
    const Lock lock; // Threads may slice one variable together.
    if (variable.anchor_ == nullptr)
      variable.anchor_ = new (runtime::take_recycled(sizeof(Anchor))) Anchor{&variable};
    anchor_ = variable.anchor_;
  }
  anchor_->references.fetch_add(1, std::memory_order_relaxed);
}

Handle* WriteTarget::take() {
  if (anchor_ == nullptr)
    throw ValueError("assignment: a copy of a slice cannot write to its array; write x(...) = e");
  Handle* const variable = anchor_->variable;
  release(std::exchange(anchor_, nullptr));
  return variable;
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

void require_rank(const Shape& shape, int rank) {
  if (shape.ndim() != rank)
    fail<ShapeError>("shape<{}>: the array has shape {}", rank, text(shape));
}

Value with_shape(Value result, const Shape& shape) {
  if (result->shape != shape)
    fail<ShapeError>(
        "compound assignment: a result of shape {} does not fit a variable of shape {}",
        text(result->shape), text(shape));
  return result;
}

} // namespace afx::detail
