#include "graph/loops/body.hpp"

#include "graph/checks.hpp"
#include "ir/attributes.hpp"

#include <algorithm>
#include <cstring>

namespace afx::graph {
namespace {

using From = LoopBody::Origin::From;

/// Writes the offsets of a map, if its other links are those of the model.
bool try_read_offsets(const IndexMap& map, const LoopBody::Operation& operation, int64_t* offsets) {
  for (int axis = 0; axis < operation.offsets; ++axis) offsets[axis] = 0;
  const IndexMap::Link* expected = operation.steps.links().data();
  const IndexMap::Link* const end = expected + operation.steps.links().size();
  for (const IndexMap::Link& link : map.links()) {
    if (link.axis >= operation.offsets) return false;
    if (link.is_offset()) offsets[link.axis] = link.step.hint();
    else if (expected == end || link.axis != expected->axis || link.loop != expected->loop ||
             link.step.hint() != (expected++)->step.hint())
      return false;
  }
  return expected == end;
}

bool try_read_numbers(const prim::Statement& own, const prim::Statement& model, int64_t* words) {
  if (own.code.size() != model.code.size() ||
      std::memcmp(own.code.data(), model.code.data(), own.code.size() * sizeof(Instruction)) != 0)
    return false;
  for (std::size_t i = 0; i < own.numbers.size(); ++i) {
    if (own.numbers[i].type != model.numbers[i].type) return false;
    for (const std::uint64_t word : own.numbers[i].bits) *words++ = static_cast<int64_t>(word);
  }
  return true;
}

/// Writes the fields of a primitive, if it differs from the operation's in nothing else.
template <class P>
bool try_read(const P& own, const LoopBody::Operation& operation, int64_t* fields) {
  const P& model = *std::get_if<P>(&operation.primitive);
  if constexpr (std::same_as<P, prim::Statement>) return try_read_numbers(own, model, fields);
  else if constexpr (std::same_as<P, prim::View>)
    return own.is_flat == model.is_flat && try_read_offsets(own.map, operation, fields);
  else if constexpr (std::same_as<P, prim::Update>)
    return own.is_flat == model.is_flat && try_read_offsets(own.region, operation, fields);
  else if constexpr (std::same_as<P, prim::Gather>)
    return own.axes == model.axes && try_read_offsets(own.map, operation, fields);
  // Only the planner gives a product its attributes.
  else if constexpr (P::traits.kind == prim::Kind::library || P::traits.kind == prim::Kind::memory)
    return std::same_as<P, prim::Product>;
  else return fields_of(own) == fields_of(model);
}

/// Writes the fields of a node, if it is like the operation.
[[gnu::flatten]] bool try_read_fields(Node& node, const LoopBody::Operation& operation,
                                      int64_t* fields) {
  const prim::Primitive* primitive = node.as<prim::Primitive>();
  if (primitive == nullptr || primitive->index() != operation.primitive.index() ||
      node.type != operation.type || node.shape.ndim() != operation.rank ||
      std::memcmp(&node.marks, &operation.marks, sizeof node.marks) != 0 ||
      node.inputs.size() != operation.operands.size())
    return false;
  for (const int64_t extent : node.shape) *fields++ = extent;
  return std::visit([&](const auto& own) { return try_read(own, operation, fields); }, *primitive);
}

prim::Primitive with_fields(const LoopBody::Operation& operation, const int64_t* fields) {
  prim::Primitive primitive = operation.primitive;
  if (auto* statement = std::get_if<prim::Statement>(&primitive)) {
    for (Number& number : statement->numbers)
      for (std::uint64_t& word : number.bits) word = *fields++;
  } else if (IndexMap* map = map_of(primitive)) {
    *map = operation.steps;
    for (int axis = 0; axis < operation.offsets; ++axis)
      map->add(axis, IndexMap::constant, fields[axis]);
  }
  return primitive;
}

bool is_result_of(Node& node, const Node& loop) {
  return node.is<prim::Result>() && node.inputs[0].get() == &loop;
}

/// Whether each node has the operands that the body gives it, and no users but those in the body.
bool follows_body(Node& loop, const LoopBody& body, std::span<Node* const> iteration,
                  std::span<Node*> state, int64_t* fields) {
  for (std::size_t i = 0; i < iteration.size(); ++i) {
    const LoopBody::Operation& operation = body.operations[i];
    Node& node = *iteration[i];
    if (!try_read_fields(node, operation, fields + operation.first_field) || node.runs > 0 ||
        (operation.slot == prim::none && node.references != operation.uses))
      return false;
    const Value* input = node.inputs.data();
    for (const auto [from, index] : operation.operands) {
      Node* const given = (input++)->get();
      if (from == From::operation     ? given != iteration[index]
          : index < std::ssize(state) ? given != state[index]
                                      : !is_same_array(*given, *loop.inputs[index]))
        return false;
    }
  }
  for (std::size_t i = 0; i < state.size(); ++i)
    if (body.slots[i].is_oldest && is_result_of(*state[i], loop) &&
        state[i]->references != body.slots[i].uses)
      return false;
  return true;
}

} // namespace

bool is_same_array(Node& a, Node& b) {
  return &a == &b || (!a.is_pending() && !b.is_pending() && a.type == b.type &&
                      a.stored().buffer == b.stored().buffer && a.layout() == b.layout());
}

LoopBody::Operation& LoopBody::add(Node& node) {
  prim::Primitive& primitive = *node.as<prim::Primitive>();
  Operation& operation = operations.emplace_back(
      Operation{primitive, node.type, node.marks, node.shape.ndim(),
                map_of(primitive) != nullptr ? node.inputs[0]->shape.ndim() : 0, count_of(fields)});
  if (const IndexMap* map = map_of(primitive))
    for (const auto& [axis, loop, step] : map->links())
      if (loop != IndexMap::constant) operation.steps.add(axis, loop, step);
  fields.insert(fields.end(), operation.rank, Field::extent);
  fields.insert(fields.end(), operation.offsets, Field::offset);
  if (const auto* statement = node.as<prim::Statement>())
    fields.insert(fields.end(), statement->numbers.size() * Number().bits.size(), Field::number);
  return operation;
}

bool IterationLog::try_add(std::span<const int64_t> fields, const LoopBody& body) {
  using enum LoopBody::Field;
  if (ends_.empty()) {
    last_.assign(fields.begin(), fields.end());
    has_varied_.resize(fields.size());
  }
  const std::size_t start = changes_.size();
  const bool is_same = std::ranges::equal(fields, last_);
  for (int i = 0, count = is_same ? 0 : count_of(fields); i < count; ++i) {
    if (fields[i] == last_[i]) [[likely]]
      continue;
    // An axis of extent 1 has no loop, so it makes another kind of operation.
    if (body.fields[i] == extent_of_state ||
        (body.fields[i] == extent && std::min(fields[i], last_[i]) == 1)) {
      changes_.resize(start);
      return false;
    }
    changes_.push_back({i, fields[i]});
  }
  for (const auto [field, value] : std::span(changes_).subspan(start)) {
    last_[field] = value;
    has_varied_[field] = 1;
    has_moving_offsets_ = has_moving_offsets_ || body.fields[field] == offset;
  }
  if (size() == 0) {
    first_ = last_;
    changes_.clear();
    ends_.clear();
    dropped_ = 0;
  }
  ends_.push_back(count_of(changes_));
  return true;
}

std::optional<std::vector<int64_t>> IterationLog::stride(const LoopBody& body) const {
  std::optional<std::vector<int64_t>> stride;
  std::vector<int64_t> fields = first_;
  for (int iteration = 1; iteration < size(); ++iteration) {
    std::vector<int64_t> own(fields.size());
    for (const auto [field, value] : changes(iteration)) {
      if (body.fields[field] != LoopBody::Field::offset) return std::nullopt;
      own[field] = value - std::exchange(fields[field], value);
    }
    if (stride && own != stride) return std::nullopt;
    stride = std::move(own);
  }
  return stride;
}

void IterationLog::extend(std::span<const int64_t> stride, int iterations, const LoopBody& body) {
  for (std::vector<int64_t> fields = last_; iterations > 0; --iterations) {
    std::ranges::transform(fields, stride, fields.begin(), std::plus());
    try_add(fields, body);
  }
}

void IterationLog::drop(int iterations) {
  for (int i = 1; i <= iterations && iterations < size(); ++i)
    for (const auto [field, value] : changes(i)) first_[field] = value;
  dropped_ += iterations;
}

bool try_absorb(Node& loop, std::span<Node* const> iteration, std::span<Node*> state) {
  RolledLoop& rolled = *loop.as<Loop>()->rolled;
  const LoopBody& body = rolled.body;
  SmallVector<int64_t, 256> fields(body.fields.size(), boost::container::default_init);
  if (rolled.is_closed || std::ranges::count(state, nullptr) > 0 ||
      !follows_body(loop, body, iteration, state, fields.data()) ||
      !rolled.log.try_add({fields.data(), fields.size()}, body))
    return false;

  for (Node* node : iteration) {
    if (!node->marks.is_unchecked) continue;
    const auto& block = node->notes->check->word.block;
    if (rolled.status_blocks.empty() || rolled.status_blocks.back() != block)
      rolled.status_blocks.push_back(block);
    mark_checked(*node);
  }

  // Until the end, none of the new state may die.
  SmallVector<Value, 8> held;
  for (int slot = 0; slot < count_of(state); ++slot) {
    const int operation = body.slots[slot].operation;
    held.push_back(
        share(body.operations[operation].slot == slot ? *iteration[operation] : *state[slot - 1]));
  }
  for (int slot = count_of(state) - 1; slot >= 0; --slot) {
    Node& node = *held[slot];
    if (body.operations[body.slots[slot].operation].slot == slot) {
      node.journal_hook.unlink();
      node.define_as_result(loop, slot); // The rest of the iteration dies with their inputs.
    } else if (is_result_of(node, loop)) {
      node.as<prim::Result>()->position = slot;
      loop.results[slot] = &node;
    }
  }
  for (int slot = 0; slot < count_of(state); ++slot)
    state[slot] = held[slot]->references > 1 ? held[slot].get() : nullptr;
  return true;
}

Iteration::Iteration(Node& loop) {
  const LoopBody& body = loop.as<Loop>()->rolled->body;
  const IterationLog& log = loop.as<Loop>()->rolled->log;
  SmallVector<Value> values;
  for (const LoopBody::Operation& operation : body.operations) {
    const int64_t* fields = log.first().data() + operation.first_field;
    Inputs inputs;
    for (const auto [from, index] : operation.operands)
      inputs.push_back(from == From::operation ? values[index] : loop.inputs[index]);
    Node& node = *values.emplace_back(
        new Node(operation.type, std::span(fields, operation.rank), loop.device));
    node.marks = operation.marks;
    if (std::holds_alternative<prim::Result>(operation.primitive)) inputs[0]->results.resize(2);
    node.define(with_fields(operation, fields + operation.rank), std::move(inputs));
    nodes.push_back(&node);
  }

  for (int slot = 0; slot < count_of(body.slots); ++slot) {
    const int operation = body.slots[slot].operation;
    state.push_back(body.operations[operation].slot == slot ? values[operation]
                                                            : loop.inputs[slot - 1]);
    if (state.back()->is<prim::View>()) state.back() = dense_copy(state.back());
  }
}

} // namespace afx::graph
