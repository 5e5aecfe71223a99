#pragma once

// The untyped boundary between the templates and the compiled library.

#include <afx/core/device.hpp>
#include <afx/core/dtype.hpp>
#include <afx/core/shape.hpp>
#include <afx/expr/kind.hpp>
#include <afx/expr/op_table.hpp>

#include <atomic>
#include <cstdint>
#include <span>
#include <utility>

namespace afx::detail {

struct Node;
struct Promise;
struct Anchor;
class WriteTarget;

void retain(Node* node) noexcept;
void release(Node* node) noexcept;

/// A counted reference to a node of the graph: an immutable array, computed or not.
class Value {
public:
  Value() = default;
  /// Takes over one reference.
  explicit Value(Node* node) noexcept : node_(node) {}
  Value(const Value& other) noexcept : node_(other.node_) {
    if (node_ != nullptr) retain(node_);
  }
  Value(Value&& other) noexcept : node_(other.detach()) {}
  Value& operator=(Value other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Value() {
    if (node_ != nullptr) release(node_);
  }

  Node* get() const noexcept { return node_; }
  Node* operator->() const noexcept { return node_; }
  Node& operator*() const noexcept { return *node_; }
  Node* detach() noexcept { return std::exchange(node_, nullptr); }

private:
  Node* node_ = nullptr;
};

/// An array or a plain number.
struct Source {
  Source(Value array) : value(std::move(array)) {}
  Source(const Number& plain) : number(plain) {}
  template <Element T> Source(T plain) : number(plain) {}

  bool is_plain() const { return value.get() == nullptr; }
  DType type() const;

  Value value;
  Number number;
};

/// The options that a statement keeps from the line it was written on.
struct Mode {
  bool fusion = true;
  bool reassociate = true;

  friend bool operator==(Mode, Mode) = default;
};

/// An elementwise statement that is not yet a node: static code, and leaves in the order it uses
/// them.
struct Statement {
  std::span<const Instruction> code;
  std::span<Value> inputs;
  std::span<Number> numbers;
  Mode mode = {};
  const Shape* shape = nullptr; ///< That of one of the inputs, if the result has it too.
};

/// A variable. It holds a value, or a statement or a promise that becomes one on first use, or
/// nothing, which reads as an empty array.
class Handle {
public:
  Handle(DType type, int rank) noexcept : type_(type), rank_(rank) {}
  ~Handle() {
    if (node_.load(std::memory_order_relaxed) != nullptr || promise_ != nullptr ||
        anchor_.load(std::memory_order_relaxed) != nullptr)
      let_go();
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  /// The value. Threads may call this together.
  Value share() const;
  /// The shape of the value. A statement stays a statement.
  Shape shape() const;
  /// The value, leaving the handle empty.
  Value take();
  /// Holds `value`, which must have the handle's type and rank.
  void reset(Value value = {}) noexcept;
  /// Likewise, for a handle that is empty.
  void hold(Value value) noexcept { node_.store(value.detach(), std::memory_order_relaxed); }
  /// As reset(), but checks the rank, and starts the work if a loop has piled up too much of it.
  void assign(Value value);
  /// Holds the promise that `other` has, if it has one of this handle's rank.
  bool try_share_promise(const Handle& other) {
    return other.promise_ != nullptr && try_copy_promise(other);
  }
  /// Takes over what `other` holds. A statement's leaves move to `storage`.
  void move_from(Handle& other, Statement* storage = nullptr) noexcept;

  DType type() const noexcept { return type_; }
  void defer(Statement* statement) noexcept { statement_ = statement; }
  /// Takes over a promise, for a handle that is empty.
  void defer(Promise* promise) noexcept { promise_ = promise; }
  const Promise* promised() const noexcept { return promise_; }
  Statement* deferred() const noexcept { return statement_; }
  /// The node, with no new reference; null if there is none yet.
  Node* peek() const noexcept { return node_.load(std::memory_order_acquire); }
  /// Gives up the node that peek() shows, or a statement whose leaves have been taken.
  Value surrender() noexcept {
    statement_ = nullptr;
    Value value(node_.load(std::memory_order_relaxed));
    node_.store(nullptr, std::memory_order_relaxed);
    return value;
  }

private:
  friend WriteTarget;

  void let_go() noexcept;
  bool try_copy_promise(const Handle& other);

  mutable std::atomic<Node*> node_ = nullptr;
  mutable Statement* statement_ = nullptr;
  Promise* promise_ = nullptr;
  std::atomic<Anchor*> anchor_ = nullptr; ///< Made for its first slice.
  DType type_;
  int rank_;
};

/// What a variable and its slices share. The variable clears it when it is destroyed.
struct Anchor {
  Handle* variable;
  std::atomic<int> references = 1;
};

void release(Anchor* anchor) noexcept;

/// The variable that a slice writes to. A function can return a slice of its own variable, so this
/// is a weak reference.
class WriteTarget {
public:
  /// Names no variable.
  WriteTarget() = default;
  explicit WriteTarget(Handle& variable);
  explicit WriteTarget(const WriteTarget& other) noexcept : anchor_(other.anchor_) {
    if (anchor_ != nullptr) anchor_->references.fetch_add(1, std::memory_order_relaxed);
  }
  WriteTarget& operator=(const WriteTarget&) = delete;
  ~WriteTarget() {
    if (anchor_ != nullptr) release(anchor_);
  }

  /// The variable, for one write; null if it has been destroyed. Throws ValueError if none is
  /// named.
  Handle* take();

private:
  Anchor* anchor_ = nullptr;
};

/// An argument of an elementwise operation.
struct ElementwiseArgument {
  const Handle* named = nullptr;
  Handle* temporary = nullptr;
  /// The result's code includes that of the temporary.
  bool inlined = false;
  Number number = {};
};

/// Checks shapes and devices, and fills `statement`, which `result` then holds.
void combine(Handle& result, Statement& statement, std::span<const ElementwiseArgument> operands);

/// An argument and its kind. A plain number has no handle.
struct KindedOperand {
  Kind kind;
  const Handle* handle;
};

/// Throws ShapeError for a Vector of n with a Matrix of n x 1. They look alike, and would
/// broadcast to n x n.
void refuse_vector_with_column(const char* operation, std::span<const KindedOperand> operands);

Shape shape_of(const Value& x);
std::int64_t extent_in(const Shape& shape, int axis);
Device device_of(const Value& x);
/// `x`, after a check that it has this rank, unless that is any_rank.
Value with_rank(Value x, int rank);
void require_rank(const Shape& shape, int rank);
/// `result`, after a check that `x += e` or the like has kept the shape of x.
Value with_shape(Value result, const Shape& shape);
Value moved_to(Value x, Device device);
/// Evaluates `x` and copies it out in row-major order. It must have `count` elements.
void read(const char* operation, const Value& x, void* destination, std::int64_t count);

} // namespace afx::detail
