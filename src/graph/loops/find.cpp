#include "graph/loops/find.hpp"
#include "graph/traversal.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>

namespace afx::graph {
namespace {

using From = LoopBody::Origin::From;

constexpr int least_iterations = 6;
/// How many iterations later a value may be read.
constexpr int greatest_age = 4;

bool can_be_rolled(Node& node) {
  const auto* primitive = node.as<prim::Primitive>();
  if (primitive == nullptr || node.marks.unfused) return false;
  if (node.is<prim::Result>()) return node.inputs[0]->is<prim::Reduce>();
  if (node.is<prim::Product>())
    return node.inputs[1]->shape.ndim() == 2 &&
           (rows_of(node.inputs[0]->shape) == 1 || columns_of(node.inputs[1]->shape) == 1);
  return traits_of(*primitive).kind != prim::Kind::library;
}

/// Nodes [first, last) repeat after `period`, as far as their signatures tell.
struct Run {
  int first;
  int last;
  int period;
};

Run run_through_middle(const std::vector<std::uint64_t>& signatures, int period) {
  const int middle = count_of(signatures) / 2;
  Run run{middle, middle + period, period};
  while (run.first > 0 && signatures[run.first - 1] == signatures[run.first - 1 + period])
    --run.first;
  while (run.last < count_of(signatures) && signatures[run.last] == signatures[run.last - period])
    ++run.last;
  return run;
}

/// Where the nodes of a run get their operands.
class Dependences {
public:
  /// For each operand, how many nodes earlier it was made; 0 for an invariant.
  using Distances = SmallVector<int, 4>;

  Dependences(std::span<Node* const> nodes, Run run)
      : nodes_(nodes), period_(run.period), model_(run.last - 2 * run.period) {
    const Numbering numbering(nodes);
    for (int i = model_; i < model_ + period_; ++i) {
      Distances& distances = distances_.emplace_back();
      for (std::size_t k = 0; k < nodes[i]->inputs.size(); ++k) {
        Node& own = *nodes[i]->inputs[k];
        Node& next = *nodes[i + period_]->inputs[k];
        distances.push_back(is_same_array(own, next) ? 0 : i - own.entry);
        if (distances.back() != 0 && (own.entry < 0 || next.entry != own.entry + period_ ||
                                      distances.back() > (greatest_age - 1) * period_))
          are_regular_ = false;
      }
    }
  }

  bool are_regular() const { return are_regular_; }
  const Distances& of(int position) const { return distances_[phase_of(position)]; }
  /// The node at this phase, in an iteration well inside the run.
  Node& model_of(int position) const { return *nodes_[model_ + phase_of(position)]; }

  /// Whether it is a slice that lies elsewhere in the next iteration.
  bool moves(int position) const {
    const auto* own = model_of(position).as<prim::View>();
    const auto* next = nodes_[model_ + phase_of(position) + period_]->as<prim::View>();
    return own != nullptr && next != nullptr && own->map != next->map;
  }

  /// The first position from `first` on at which an iteration would carry the least state.
  int best_start(int first) const {
    std::vector<int> lifetimes(period_);
    for (int i = model_; i < model_ + period_; ++i)
      for (const int distance : of(i)) {
        int& lifetime = lifetimes[phase_of(i - distance)];
        lifetime = std::max(lifetime, distance);
      }
    std::vector<double> costs(period_);
    for (int i = model_; i < model_ + period_; ++i) {
      Node& node = model_of(i);
      const bool has_fixed_shape = node.shape == nodes_[i + period_]->shape;
      const double cost = node.results.empty() && has_fixed_shape ? 64.0 + node.bytes() : 1e30;
      for (int step = 1; step <= lifetimes[phase_of(i)]; ++step)
        costs[(i + step - first) % period_] += cost;
      // Small writes can merge with a large one that comes before them in the same iteration.
      if (node.is<prim::Update>() && 2 * node.inputs[1]->size() >= node.size())
        for (int step = 0; step < of(i)[0]; ++step)
          costs[(i - step - first + greatest_age * period_) % period_] -= 1;
    }
    return first + static_cast<int>(std::ranges::min_element(costs) - costs.begin());
  }

private:
  int phase_of(int position) const { return ((position - model_) % period_ + period_) % period_; }

  std::span<Node* const> nodes_;
  int period_;
  int model_; ///< The start of the iteration that the others are taken to follow.
  std::vector<Distances> distances_;
  bool are_regular_ = true;
};

/// The body of a loop whose first iteration starts at some node, and the inputs that it needs.
class Draft {
public:
  Draft(std::span<Node* const> nodes, const Dependences& dependences, int start, int period)
      : nodes_(nodes), dependences_(dependences), start_(start), period_(period) {
    for (int i = 0; i < period; ++i) body_.add(dependences.model_of(start + i));
    add_slots();
    for (int i = 0; i < period; ++i)
      for (int k = 0; k < count_of(dependences.of(start + i)); ++k)
        body_.operations[i].operands.push_back(operand_of(i, k));
  }

  std::optional<FoundLoop> roll_if_it_gains() && {
    if (!is_sound_ || has_independent_reductions()) return std::nullopt;
    if (body_.slots.empty() || gains_from_fusing()) return FoundLoop();
    return std::move(*this).roll();
  }

  std::optional<FoundLoop> roll() && {
    if (!is_sound_ || body_.slots.empty()) return std::nullopt;
    SmallVector<Node*> state(inputs_.begin(), inputs_.begin() + count_of(body_.slots));
    Inputs inputs;
    for (Node* input : inputs_) inputs.push_back(share(*input));
    Value loop(new Node(DType::boolean, {}, nodes_[start_]->device));
    loop->results.resize(state.size());
    loop->define(Loop{std::make_shared<RolledLoop>(RolledLoop{std::move(body_)})},
                 std::move(inputs));
    if (!try_absorb(*loop, nodes_.subspan(start_, period_), {state.data(), state.size()}))
      return std::nullopt;
    return FoundLoop{std::move(loop), std::move(state), static_cast<std::size_t>(start_ + period_)};
  }

private:
  /// Of the value that an operation reads so many nodes back: how many iterations ago it was made.
  int age_of(int operation, int distance) const {
    return static_cast<int>(ceil_div(std::max(distance - operation, 0), period_));
  }

  void add_slots() {
    std::vector<int> ages(period_);
    for (int i = 0; i < period_; ++i)
      for (const int distance : dependences_.of(start_ + i)) {
        const int age = age_of(i, distance);
        int& greatest = ages[i - distance + age * period_];
        greatest = std::max(greatest, age);
      }
    for (int i = 0; i < period_; ++i) {
      if (ages[i] == 0) continue;
      LoopBody::Operation& operation = body_.operations[i];
      operation.slot = count_of(body_.slots);
      std::fill_n(body_.fields.begin() + operation.first_field, operation.rank,
                  LoopBody::Field::extent_of_state);
      for (int age = 1; age <= ages[i]; ++age) body_.slots.push_back({i, age == ages[i]});
      is_sound_ = is_sound_ && dependences_.model_of(start_ + i).results.empty();
    }
    inputs_.resize(body_.slots.size());
  }

  LoopBody::Origin operand_of(int operation, int position) {
    const int distance = dependences_.of(start_ + operation)[position];
    if (distance == 0)
      return invariant(*dependences_.model_of(start_ + operation).inputs[position]);
    const int age = age_of(operation, distance);
    const int source = operation - distance + age * period_;
    if (age == 0) {
      ++body_.operations[source].uses;
      return {From::operation, source};
    }

    // What starts in a younger slot is first read in a later iteration.
    const int slot = body_.operations[source].slot + age - 1;
    const Node& model = dependences_.model_of(start_ + source);
    for (int later = 0; later < age; ++later) {
      Node* given = nodes_[start_ + operation + later * period_]->inputs[position].get();
      Node*& input = inputs_[slot - later];
      is_sound_ = is_sound_ && (input == nullptr || input == given) && given->type == model.type &&
                  given->shape == model.shape && is_made_earlier(*given);
      input = given;
    }
    ++body_.slots[slot].uses;
    return {From::input, slot};
  }

  LoopBody::Origin invariant(Node& node) {
    auto known = std::find_if(inputs_.begin() + count_of(body_.slots), inputs_.end(),
                              [&](Node* other) { return is_same_array(node, *other); });
    if (known == inputs_.end()) {
      // The loop would store it, so it must not be a large broadcast of small things.
      const bool expands = node.bytes() > 64 * mebibyte && node.bytes() > 4 * node.retained &&
                           node.is<prim::Statement>();
      is_sound_ = is_sound_ && !expands && node.results.empty() && is_made_earlier(node);
      known = inputs_.insert(known, &node);
    }
    return {From::input, static_cast<int>(known - inputs_.begin())};
  }

  bool is_made_earlier(const Node& node) const {
    return std::find(nodes_.begin() + start_, nodes_.end(), &node) == nodes_.end();
  }

  /// Whether a large value of the state could stay in registers from one iteration to the next, or
  /// be computed in the kernel that reduces it.
  bool gains_from_fusing() const {
    std::vector<bool> is_stored(body_.slots.size());
    bool is_elementwise = true;
    for (const LoopBody::Operation& operation : body_.operations) {
      const prim::Kind kind = traits_of(operation.primitive).kind;
      const auto [from, index] =
          operation.operands.empty() ? LoopBody::Origin{} : operation.operands[0];
      if (kind == prim::Kind::reindexing && from == From::input && index < count_of(is_stored))
        is_stored[index] = true;
      if (operation.slot != prim::none && kind != prim::Kind::elementwise)
        is_stored[operation.slot] = true;
      is_elementwise =
          is_elementwise && (kind == prim::Kind::elementwise || kind == prim::Kind::reindexing);
    }
    const int64_t large = is_elementwise ? 1 << 12 : 1 << 20;
    return std::ranges::any_of(body_.operations, [&](const LoopBody::Operation& operation) {
      return operation.slot != prim::none && !is_stored[operation.slot] &&
             inputs_[operation.slot]->size() > large;
    });
  }

  /// Large reductions that do not depend on each other can share their passes, but not in a loop.
  bool has_independent_reductions() const {
    constexpr int64_t large = 1 << 16;
    std::vector<bool> differs; // From one iteration to the next, in more than its numbers.
    for (const LoopBody::Operation& operation : body_.operations) {
      const int position = start_ + count_of(differs);
      Node& model = dependences_.model_of(position);
      differs.push_back(dependences_.moves(position) ||
                        std::ranges::any_of(operation.operands, [&](LoopBody::Origin x) {
                          return x.from == From::operation ? bool{differs[x.index]}
                                                           : x.index < count_of(body_.slots);
                        }));
      if (model.is<prim::Reduce>() && !differs.back() && model.inputs[0]->size() > large)
        return true;
    }
    return false;
  }

  std::span<Node* const> nodes_;
  const Dependences& dependences_;
  int start_;
  int period_;
  LoopBody body_;
  SmallVector<Node*> inputs_;
  bool is_sound_ = true;
};

std::optional<FoundLoop> try_roll(std::span<Node* const> nodes, Run run) {
  if (!suits_rolling(nodes.subspan(run.last - run.period, run.period))) return std::nullopt;
  // The newest iteration may still have nodes that die in the others.
  const Dependences dependences(nodes, {run.first, run.last - run.period, run.period});
  if (!dependences.are_regular()) return std::nullopt;
  // The first iterations may differ from the rest in their operands or their extents.
  const int first = dependences.best_start(run.first);
  for (int start = first; start + greatest_age * run.period <= run.last; start += run.period) {
    if (auto found = Draft(nodes, dependences, start, run.period).roll_if_it_gains()) return found;
    if (start >= first + greatest_age * run.period) break;
  }
  return std::nullopt;
}

} // namespace

std::uint64_t signature_of(Node& node) {
  std::size_t hash = 0;
  const auto add = [&](auto part) { boost::hash_combine(hash, static_cast<std::size_t>(part)); };
  add(node.type);
  add(node.inputs.size());
  for (const int64_t extent : node.shape) add(extent == 1);
  if (const auto* primitive = node.as<prim::Primitive>()) add(primitive->index());
  if (const auto* statement = node.as<prim::Statement>())
    for (const Instruction instruction : statement->code) add(instruction.op);
  if (const auto* call = node.as<prim::Call>()) add(std::bit_cast<std::size_t>(call->function));
  return hash;
}

bool suits_rolling(std::span<Node* const> nodes) {
  return std::ranges::all_of(nodes, [](Node* node) { return can_be_rolled(*node); });
}

std::optional<FoundLoop> find_loop(std::span<Node* const> nodes) {
  std::vector<std::uint64_t> signatures(nodes.size());
  std::ranges::transform(nodes, signatures.begin(), [](Node* node) { return signature_of(*node); });
  int tries = 4; // Statements that look alike may take turns, and then a multiple is the period.
  for (int period = 1; period * least_iterations <= count_of(nodes) && tries > 0; ++period) {
    const Run run = run_through_middle(signatures, period);
    if (run.last - run.first < std::max(least_iterations * period, count_of(nodes) / 2)) continue;
    if (auto found = try_roll(nodes, run)) return found;
    --tries;
  }
  return std::nullopt;
}

std::optional<FoundLoop> find_loop(std::span<Node* const> nodes, int period) {
  const int last = count_of(nodes);
  int first = last - period;
  while (first > 0 && signature_of(*nodes[first - 1]) == signature_of(*nodes[first - 1 + period]))
    --first;
  first = static_cast<int>(ceil_div(first, period)) * period;
  if (first + greatest_age * period > last || !suits_rolling(nodes.last(period)))
    return std::nullopt;
  const Dependences dependences(nodes, {first, last, period});
  if (!dependences.are_regular()) return std::nullopt;
  for (int start = first; start + greatest_age * period <= last; start += period)
    if (auto found = Draft(nodes, dependences, start, period).roll()) return found;
  return std::nullopt;
}

} // namespace afx::graph
