#include "graph/capture.hpp"

#include "graph/split.hpp"
#include "runtime/options.hpp"

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <bit>

namespace afx::graph {
namespace {

struct Standing {
  jit::Marks marks;
  bool is_read_whole = false;
  int64_t largest_source = 0;
};

bool is_slice(const Node& node) {
  return node.is<View>() && node.size() * 2 < node.inputs[0]->size();
}

/// The place of a slice is part of a plan until its array is stored, so a loop over the slices of a
/// pending array would plan each of them.
bool is_sliced_in_loop(const Node& node) {
  if (node.slicings < 2 || node.is<View>()) return false;
  const int64_t limit = detail::options().memory_limit;
  return node.bytes() <= (limit != 0 ? limit / 8 : std::max(256 * mebibyte, 4 * node.retained));
}

/// Reductions, scans, scatters and what libraries give are computed once. Elementwise work is
/// stored when a second evaluation needs it, unless that would undo a broadcast.
bool must_keep(const Node& node, const Standing& standing, bool flush) {
  if (!node.is_pending() || node.is<Solver>()) return false;
  if (node.is<Reduce>() || node.is<Scan>() || node.is<Scatter>() || node.is<Product>() ||
      node.is<Result>() || node.is<Transform>() || is_sliced_in_loop(node))
    return true;
  if (node.is<View>() && !(is_slice(node) && node.inputs[0]->is<Elementwise>())) return false;
  const bool is_constant = node.inputs.empty();
  const bool expands = standing.largest_source > 0 && node.size() > 4 * standing.largest_source;
  return node.unfused ||
         ((node.was_inlined || flush) && standing.is_read_whole && !expands && !is_constant);
}

SmallVector<Standing> assess(const Traversal& traversal, const Request& request) {
  const SmallVector<Node*>& nodes = traversal.nodes();
  SmallVector<Standing> standings(nodes.size());
  for (const Node* node : nodes) {
    int64_t& largest = standings[node->entry].largest_source;
    if (!node->is<Elementwise>() && !node->is<View>()) largest = node->size();
    else
      for (const Value& input : node->inputs)
        largest = std::max(largest, standings[input->entry].largest_source);
  }
  for (const Node* root : request.roots) standings[root->entry] = {{.wanted = true}, true};

  for (auto it = nodes.rbegin(); it != nodes.rend(); ++it) {
    const Node& node = **it;
    Standing& standing = standings[node.entry];
    jit::Marks& marks = standing.marks;
    marks.visible = marks.visible || traversal.is_named(node);
    marks.wanted = marks.wanted || (marks.visible && must_keep(node, standing, request.flush));
    marks.unfused = node.unfused;
    marks.reassociate = node.reassociate;
    marks.precision = node.precision;
    marks.structure = node.structure;
    for (const Value& input : node.inputs) {
      Standing& below = standings[input->entry];
      below.marks.visible = below.marks.visible || (marks.visible && !marks.wanted);
      below.is_read_whole = below.is_read_whole || !(node.is<View>() || node.is<Elementwise>()) ||
                            (standing.is_read_whole && !is_slice(node));
    }
  }
  return standings;
}

/// Numbers the first few buffers in the order they are met.
class BufferNumbers {
public:
  int number_of(const Buffer& buffer) {
    const auto number =
        static_cast<int>(std::find(met_.begin(), met_.end(), &buffer) - met_.begin());
    if (number == most) return jit::none;
    if (number == count_of(met_)) met_.push_back(&buffer);
    return number;
  }

private:
  static constexpr int most = 16;
  boost::container::static_vector<const Buffer*, most> met_;
};

/// A stored matrix and its transpose are two nodes. This is how the planner knows them for one.
int first_alias_of(Node& node) {
  constexpr int most_views = 64;
  int first = node.entry;
  if (node.shape.ndim() != 2 || node.stored().buffer->view_count > most_views) return first;
  const int64_t byte = node.place().byte;
  for (Node& view : node.stored().buffer->views)
    if (view.entry >= 0 && view.entry < first && view.place().byte == byte) first = view.entry;
  return first;
}

/// Whether nothing but this evaluation can reach a buffer, through any of its views.
bool is_private(const std::shared_ptr<Buffer>& buffer, const SmallVector<Standing>& standings) {
  constexpr int most_views = 8;
  return buffer->view_count <= most_views && buffer.use_count() == buffer->view_count &&
         !buffer->storage.is_foreign &&
         std::all_of(buffer->views.begin(), buffer->views.end(), [&](const Node& view) {
           return view.entry >= 0 && !standings[view.entry].marks.visible;
         });
}

jit::Memory memory_of(Node& node, const SmallVector<Standing>& standings, Node* destination,
                      BufferNumbers& buffers) {
  const Stored& memory = node.stored();
  const int buffer = buffers.number_of(*memory.buffer);
  const auto byte = static_cast<std::uint64_t>(node.place().byte);
  // Only a GPU's kernels depend on alignment.
  return {
      .alignment = !runtime::plans_for_gpu(node.device) ? 16 : 1 << std::countr_zero(byte | 16U),
      .disposable = is_private(memory.buffer, standings) &&
                    (buffer != jit::none || memory.buffer->view_count == 1) &&
                    node.bytes() == memory.buffer->storage.bytes && node.layout().is_row_major(),
      .is_the_destination = destination != nullptr &&
                            memory.buffer == destination->stored().buffer &&
                            node.layout() == destination->layout(),
      .buffer = buffer,
      .first_alias = first_alias_of(node)};
}

} // namespace

Capture::Capture(const Request& request) {
  Roots starts = request.roots;
  if (request.destination != nullptr) starts.push_back(request.destination);
  const Traversal traversal(starts);
  const SmallVector<Standing> standings = assess(traversal, request);
  nodes = traversal.nodes();
  for (const Node* node : nodes)
    if (node->is_split) refuse_split("be read or written as a whole", node->shape);

  BufferNumbers buffers;
  SmallVector<int> inputs;
  for (Node* node : nodes) {
    const jit::Marks marks = standings[node->entry].marks;
    inputs.clear();
    for (const Value& input : node->inputs) inputs.push_back(input->entry);
    trace.begin(node->type, node->shape, node->is_pending() ? marks : jit::Marks{},
                {inputs.data(), inputs.size()});
    places.push_back(node->is_pending() ? runtime::Place() : node->place());
    if (node->is_pending() && marks.visible && !marks.wanted)
      (standings[node->entry].is_read_whole ? inlined : sliced).push_back(node);

    std::visit(Overloaded{[&](const Stored& memory) {
                            trace.stored(memory.strides,
                                         memory_of(*node, standings, request.destination, buffers));
                          },
                          [&](const Elementwise& statement) {
                            if (statement.function != nullptr)
                              return trace.call(statement.function);
                            trace.statement({statement.code.data(), statement.code.size()},
                                            {statement.numbers.data(), statement.numbers.size()});
                            numbers.insert(numbers.end(), statement.numbers.begin(),
                                           statement.numbers.end());
                          },
                          [&](const Iota&) { trace.iota(); },
                          [&](const View& view) { trace.view(view.map, view.flat); },
                          [&](const Reduce& reduce) { trace.reduce(reduce.reducer, reduce.axes); },
                          [&](const Scan& scan) { trace.scan(scan.reducer, 1U << scan.axis); },
                          [&](const Gather& gather) { trace.gather(gather.map, gather.axes); },
                          [&](const Scatter& scatter) { trace.scatter(scatter.how); },
                          [&](const Product&) { trace.product(); },
                          [&](const Solver& solver) { trace.solver(solver.call, solver.types); },
                          [&](const Result& result) { trace.result(result.position); },
                          [&](const Transform& transform) { trace.transform(transform.call); },
                          [](const Split&) {}},
               node->form);
  }
  if (request.destination != nullptr)
    trace.overwrite(request.roots[0]->entry, request.destination->entry);
}

} // namespace afx::graph
