#pragma once

// The run-time graph. A node's type, shape, device and value never change. How the value is held
// does, under the Lock: it starts as a recipe over other nodes, and ends as a piece of a buffer.

#include "jit/trace.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/recycled.hpp"

#include <afx/expr/handle.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <variant>
#include <vector>

namespace afx::graph {

using detail::Node;
using detail::Value;
using runtime::SmallVector;

using Inputs = SmallVector<Value, 4>;
using Hook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, Hook T::* Member>
using List = boost::intrusive::list<T, boost::intrusive::member_hook<T, Hook, Member>,
                                    boost::intrusive::constant_time_size<false>>;

struct Buffer;
struct Check;
class Partition;
/// What can make a value invalid; null if nothing can.
using Checks = std::shared_ptr<const std::vector<std::shared_ptr<Check>>>;

struct Stored {
  std::shared_ptr<Buffer> buffer; ///< Null if there are no elements.
  Shape strides;
  int64_t offset = 0;
};

/// A whole elementwise statement, broadcast to the node's shape.
struct Elementwise {
  SmallVector<Instruction, 16> code;
  SmallVector<Number, 3> numbers;
  const ir::Function* function = nullptr; ///< If set, it takes the inputs, and there is no code.
};

/// Each element is its own row-major position.
struct Iota {};

struct View {
  IndexMap map;
  bool flat; ///< See jit::Term::flat.
};

struct Reduce {
  ir::Reducer reducer;
  AxisSet axes;
};

struct Scan {
  ir::Reducer reducer;
  int axis;
};

/// See jit::Term for these two.
struct Gather {
  IndexMap map;
  AxisSet axes;
};

struct Scatter {
  ir::Scatter how;
};

/// Of two matrices, or of two batches of them.
struct Product {};

/// Has no value itself. Its results are nodes that hold it as their input.
struct Solver {
  ir::Solver call;
  std::vector<jit::ArrayType> types;
  std::vector<Node*> pending_results;
};

struct Result {
  int position;
};

struct Transform {
  ir::Transform call;
};

/// An array that several processes share along one axis. Its input is this process's part. It is
/// never stored.
struct Split {
  int axis;
  std::shared_ptr<const Partition> partition;
};

using Form = std::variant<Stored, Elementwise, Iota, View, Reduce, Scan, Gather, Scatter, Product,
                          Solver, Result, Transform, Split>;

} // namespace afx::graph

struct afx::detail::Node {
  Node(DType element, const Shape& extents, Device place)
      : type(element), shape(extents), device(place) {}
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  static void* operator new(std::size_t bytes) { return runtime::take_recycled(bytes); }
  static void operator delete(void* memory) { runtime::recycle(memory, sizeof(Node)); }

  template <class F> F* as() { return std::get_if<F>(&form); }
  template <class F> bool is() const { return std::holds_alternative<F>(form); }
  bool is_pending() const { return !is<graph::Stored>(); }
  int64_t size() const { return shape.elements(); }
  int64_t bytes() const { return size() * size_of(type); }

  // For a stored node.
  graph::Stored& stored() { return std::get<graph::Stored>(form); }
  Layout layout() { return {shape, stored().strides, stored().offset}; }
  /// Throws ValueError if the storage is barred.
  runtime::Place place();

  /// Replaces the recipe, or the earlier memory, and lets go of the inputs.
  void store(graph::Stored memory);

  std::atomic<int> references = 1;
  const DType type;
  const Shape shape;
  const Device device;
  bool is_split = false; ///< Its form is Split, for good, so this needs no Lock.

  graph::Form form;
  graph::Inputs inputs;
  graph::Checks checks;
  bool unfused = false;
  bool reassociate = false;
  Precision precision = Precision::full;              ///< Of a product.
  jit::Structure structure = jit::Structure::general; ///< It counts only while the node is pending.
  /// An earlier evaluation computed it without storing it.
  bool was_inlined = false;
  /// The earlier evaluations that computed only a slice of it.
  int slicings = 0;

  /// Upper bounds on the work piled up behind it: its longest chain of pending nodes, and the bytes
  /// that they keep alive.
  int depth = 0;
  int64_t retained = 0;

  /// If it is in the WatchList: an estimate of the memory that it keeps alive. Otherwise 0.
  int64_t weight = 0;

  int entry = -1;   ///< Its position in the traversal under way.
  graph::Hook hook; ///< In its buffer's views if stored; else perhaps in the WatchList.
  Node* next_dead = nullptr;

private:
  void detach();
};

namespace afx::graph {

struct Buffer {
  Buffer(runtime::Memory& memory, int64_t bytes) : storage(memory, bytes) {}
  explicit Buffer(runtime::Block foreign) : storage(std::move(foreign)) {}
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Its views would take only a small part of its memory in buffers of their own.
  bool is_underused() const { return viewed_bytes * 8 <= storage.bytes; }

  runtime::Storage storage;
  List<Node, &Node::hook> views;
  int view_count = 0;
  int64_t viewed_bytes = 0;
  Hook hook;                                     ///< Perhaps in the UnderusedBuffers.
  std::function<void(runtime::Storage&)> at_end; ///< Lets go of adopted memory.
};

/// It has no memory yet.
std::shared_ptr<Buffer> make_buffer(runtime::Memory& memory, int64_t bytes);

/// A new reference to a node.
Value share(Node& node);

Value make_stored(DType type, Device device, std::shared_ptr<Buffer> buffer, const Layout& layout,
                  Checks checks = {});

/// A pending node, which inherits the checks and the backlog of its inputs, and this thread's
/// options. If it has no elements it is stored at once. If an input is split, its partition makes
/// the value instead.
Value make_node(DType type, const Shape& shape, Device device, Form form, Inputs inputs = {});

/// This process's part of a split array, and any other array itself.
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as std::min does
inline const Value& own_part(const Value& x) { return x->is_split ? x->inputs[0] : x; }

/// Sets the depth and the retained bytes of a pending node from those of its inputs.
void estimate_backlog(Node& node);

detail::Mode current_mode();

} // namespace afx::graph
