#pragma once

// The run-time graph. A node's type, shape, device and value never change. How the value is held
// does, under the Lock: it starts as a recipe over other nodes, and ends as a piece of a buffer.

#include "jit/trace.hpp"
#include "runtime/lock.hpp"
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
struct CheckSet;
class Partition;
struct Track;
/// What can make a value invalid; null if nothing can.
using Checks = std::shared_ptr<CheckSet>;

struct DeleteTrack {
  void operator()(Track* track) const;
};

struct Stored {
  std::shared_ptr<Buffer> buffer; ///< Null if there are no elements.
  Shape strides;
  int64_t offset = 0;
};

/// What only a few nodes have.
struct Notes {
  std::shared_ptr<Check> check; ///< That it reports to, if it checks indices.
  /// The least and the greatest element, if the host knows them.
  std::optional<std::pair<int64_t, int64_t>> bounds;
  std::vector<Value> true_positions; ///< Of a mask, on each axis, once they have been needed.
  int64_t identity = 0;              ///< See identity_of().

  static void* operator new(std::size_t bytes) { return runtime::take_recycled(bytes); }
  static void operator delete(void* memory) { runtime::recycle(memory, sizeof(Notes)); }
};

struct CompositeCall;

/// An operation whose route is not chosen yet. It is a tuple. See composite.hpp.
struct Composite {
  std::shared_ptr<const CompositeCall> recording; ///< Null once it has been lowered.
};

/// An array that several processes share along one axis. Its input is this process's part. It is
/// never stored.
struct Split {
  int axis;
  std::shared_ptr<const Partition> partition;
};

struct RolledLoop;

/// Many iterations of a loop. It is a tuple. See loops/body.hpp.
struct Loop {
  std::shared_ptr<RolledLoop> rolled;
};

using Form = std::variant<Stored, Split, Composite, Loop, prim::Primitive>;
using ArrayType = prim::ArrayType<Shape>;

} // namespace afx::graph

struct afx::detail::Node {
  Node(DType element, const Shape& extents, Device place)
      : type(element), shape(extents), device(place), size_(extents.elements()) {}
  /// A view of x that has yet to get its shape and its map. See admit().
  explicit Node(const Node* x)
      : type(x->type), device(x->device),
        form(std::in_place_type<prim::Primitive>, std::in_place_type<prim::View>) {}
  /// With a primitive that has yet to get its attributes.
  template <class P>
  Node(DType element, const Shape& extents, Device place, std::in_place_type_t<P> primitive)
      : type(element), shape(extents), device(place),
        form(std::in_place_type<prim::Primitive>, primitive), size_(extents.elements()) {}
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  static void* operator new(std::size_t bytes) { return runtime::take_recycled(bytes); }
  static void operator delete(void* memory) { runtime::recycle(memory, sizeof(Node)); }

  /// F is a form, or one of the primitives.
  template <class F> F* as() {
    if constexpr (OneOf<F, graph::Stored, graph::Split, graph::Composite, graph::Loop,
                        prim::Primitive>)
      return std::get_if<F>(&form);
    else return std::get_if<F>(as<prim::Primitive>());
  }
  template <class F> bool is() const { return const_cast<Node*>(this)->as<F>() != nullptr; }
  bool is_pending() const { return !is<graph::Stored>(); }
  bool is_write() const { return is<prim::Update>() || is<prim::Scatter>(); }
  /// It takes evaluations of its own, so no trace can have it.
  bool is_opaque() const { return is<graph::Composite>() || is<graph::Loop>(); }
  /// It has about as many elements as a product that may never be stored, and need not be either.
  bool is_like_product() const {
    return product_size > 0 && 4 * size_ > product_size && is_pending();
  }
  int64_t size() const { return size_; }
  int64_t bytes() const { return size() * size_of(type); }

  graph::Notes& note() {
    return *(notes != nullptr ? notes : notes = std::make_unique<graph::Notes>());
  }

  // For a stored node.
  graph::Stored& stored() { return std::get<graph::Stored>(form); }
  Layout layout() { return {shape, stored().strides, stored().offset}; }
  /// Throws ValueError if the storage is barred.
  runtime::Place place();

  /// Replaces the recipe, or the earlier memory, and lets go of the inputs. Its pending views
  /// are then unsettled.
  void store(graph::Stored memory);
  /// Makes it pending, with a recipe for the same value.
  void define(graph::Form&& recipe, graph::Inputs&& operands);
  /// Likewise, as a result of a tuple.
  void define_as_result(Node& tuple, int position);
  void measure() { size_ = shape.elements(); }
  /// Tells its first input about a node that has just got its recipe.
  void join_inputs();

  std::atomic<int> references = 1;
  const DType type;
  Shape shape;
  const Device device;
  bool is_split = false; ///< Its form is Split, for good, so this needs no Lock.

  graph::Form form;
  graph::Inputs inputs;
  graph::Checks checks;
  std::unique_ptr<graph::Notes> notes;
  /// Set when it is made, if it comes from the argument of a transformation. See observe.hpp.
  std::unique_ptr<graph::Track, graph::DeleteTrack> tracks;
  jit::Marks marks; ///< They count only while the node is pending.
  /// Of a tuple, its Results; null for those that are stored or gone.
  graph::SmallVector<Node*, 2> results;
  /// The elements that earlier evaluations computed without storing them.
  int64_t recomputed = 0;

  /// Upper bounds on the work piled up behind it: its longest chain of pending nodes, and the bytes
  /// that they keep alive.
  int depth = 0;
  int64_t retained = 0;
  /// If it is a product that the planner may never store, or is computed from one element by
  /// element or by one reduction: the elements of that product. Work had better not be cut short
  /// there.
  int64_t product_size = 0;
  /// Journal::buffers() when the backlog last found out what it, or work behind it, really keeps.
  int64_t surveyed_at = 0;

  /// If it is in the WatchList: an estimate of the memory that it keeps alive. Otherwise 0.
  int64_t weight = 0;

  int entry = -1;            ///< Its position in the traversal under way.
  bool was_assigned = false; ///< To a variable.
  /// In its buffer's views if stored; else perhaps in the WatchList or among the unsettled views.
  graph::Hook hook;
  graph::Hook journal_hook;
  graph::Hook reader_hook;
  /// The pending views, gathers and reductions of it. Before it is overwritten, those that are
  /// small are computed, which costs less than a copy for their sake.
  graph::List<Node, &Node::reader_hook> readers;

  /// How many plans that have it are running outside the Lock. Only a holder of a reference may
  /// start work on such a node.
  int runs = 0;
  bool is_being_stored = false; ///< By one of those. See await().
  Node* next_dead = nullptr;

private:
  friend void release(Node* node) noexcept;

  void leave_buffer();
  void leave_inputs();

  int64_t size_ = 0;
};

namespace afx::graph {

struct Buffer {
  Buffer(runtime::Memory& memory, int64_t bytes);
  explicit Buffer(runtime::Block foreign);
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
inline Value share(Node& node) {
  node.references.fetch_add(1, std::memory_order_relaxed);
  return Value(&node);
}

Value make_stored(DType type, Device device, std::shared_ptr<Buffer> buffer, const Layout& layout,
                  Checks checks = {});

/// A pending node, which inherits the checks and the backlog of its inputs, and this thread's
/// options. If it has no elements it is stored at once. If an input is split, its partition makes
/// the value instead.
Value make_node(DType type, const Shape& shape, Device device, Form&& form, Inputs&& inputs = {});

/// Likewise for a new node that was given its form and its inputs in place, which is quicker. The
/// caller holds the Lock.
Value admit(Value node);

/// A pending copy, with no checks, whose making starts no work.
Value dense_copy(Value x);

/// The Results of a new tuple.
std::vector<Value> results_of(const Value& tuple, std::span<const ArrayType> types);

/// One view that has the effect of `outer` on the result of `inner`.
inline prim::View composed(const prim::View& inner, const prim::View& outer) {
  return {inner.map.after(outer.map), inner.is_flat || outer.is_flat};
}
/// A view whose source is stored becomes stored too, in the same buffer.
void settle(Node& node);
/// Leaves that for settle_views(). Until then a slice of a stored array is like one of a pending
/// array, so that the first iteration of a loop is like the rest.
void settle_later(Node& node);
void settle_views();
/// Waits while another thread's plan is storing the node. Meanwhile its inputs may be overwritten.
inline void await(const Node& node) {
  while (node.is_being_stored) runtime::LongRun::wait_for_another();
}

/// This process's part of a split array, and any other array itself.
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as std::min does
inline const Value& own_part(const Value& x) { return x->is_split ? x->inputs[0] : x; }

/// Sets the depth and the retained bytes of a pending node from those of its inputs.
void estimate_backlog(Node& node);

detail::Mode current_mode();

} // namespace afx::graph
