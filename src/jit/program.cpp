#include "jit/program.hpp"

#include <algorithm>

namespace afx::jit {

int Term::base() const {
  if (const auto* gemm = as<prim::Gemm>())
    return gemm->is_update ? operands[gemm->matrices.back().operand] : none;
  return is(prim::Kind::write) ? operands.front() : none;
}

SymLayout Term::layout() const {
  const auto* input = as<prim::Input>();
  return input != nullptr ? SymLayout{shape, input->strides} : SymLayout::row_major(shape);
}

int Program::add(Term term) {
  std::vector<prim::ArrayType<SymShape>> results;
  if (const auto* solve = term.as<prim::Solve>())
    results = results_of(*solve, terms_[term.operands[0]].type, terms_[term.operands[0]].shape);
  else if (const auto* matrices = term.as<prim::Matrices>())
    results = results_of(*matrices, term.type, term.shape);
  else if (const auto* fold = term.as<prim::Reduce>(); fold != nullptr && gives_pair(fold->reducer))
    results.assign(2, {term.type, term.shape});
  else if (const auto* contraction = term.as<prim::Contraction>())
    for (const TiledNest::Result& result : contractions[contraction->position].results)
      results.push_back(result.array);
  term.result_count = count_of(results);

  const int id = size();
  for (const int operand : term.operands) terms_[operand].users.push_back(id);
  terms_.push_back(std::move(term));
  for (int i = 0; i < count_of(results); ++i)
    add({prim::Result{i}, results[i].type, results[i].shape, {id}});
  return id;
}

int Program::apply(Op op, DType type, std::vector<int> operands) {
  SymShape shape;
  for (const int operand : operands) shape = *broadcast(shape, terms_[operand].shape);
  return add({prim::Apply{op}, type, shape, std::move(operands)});
}

int Program::positions(const SymShape& shape, int axis) {
  constexpr int longest_narrow = INT32_MAX / 4; // It leaves room to add offsets.
  SymShape line;
  for (int later = axis; later < shape.ndim(); ++later)
    line.push_back(later == axis ? shape[axis] : 1);
  return cast(iota(line), line[0] < longest_narrow ? DType::int32 : DType::int64);
}

int Program::cast(int term, DType type) {
  return terms_[term].type == type ? term : apply(Op::cast, type, {term});
}

int Program::constant(SymInt value, DType type) {
  return cast(add({prim::Constant{value}, DType::int64}), type);
}

int Program::view(int term, IndexMap map, const SymShape& shape) {
  if (map == IndexMap::identity(shape) && shape == terms_[term].shape) return term;
  return add({prim::View{std::move(map)}, terms_[term].type, shape, {term}});
}

int Program::reduce(ir::Reducer reducer, int term, AxisSet axes, const SymShape& shape) {
  return add({prim::Reduce{reducer, axes}, result_type(reducer, terms_[term].type), shape, {term}});
}

void Program::set_operands(int term, std::vector<int> operands) {
  for (const int operand : operands) terms_[operand].users.push_back(term);
  std::vector<std::pair<int, int>> dropped; // A user, and its operand.
  for (const int operand : std::exchange(terms_[term].operands, std::move(operands)))
    dropped.emplace_back(term, operand);
  while (!dropped.empty()) {
    const auto [user, id] = dropped.back();
    dropped.pop_back();
    Term& operand = terms_[id];
    const auto use = std::ranges::find(operand.users, user);
    if (use == operand.users.end()) continue;
    operand.users.erase(use);
    if (operand.is_live()) continue;
    for (const int below : operand.operands) dropped.emplace_back(id, below);
  }
}

void Program::replace(int term, int replacement) {
  if (terms_[term].is_kept() && terms_[replacement].is<prim::Input>())
    replacement = copy(replacement);
  Term& old = terms_[term];
  Term& fresh = terms_[replacement];
  fresh.keep = std::max(fresh.keep, std::exchange(old.keep, Keep::no));
  fresh.is_reachable = fresh.is_reachable || old.is_reachable;
  for (const int user : std::exchange(old.users, {})) {
    *std::ranges::find(terms_[user].operands, term) = replacement;
    fresh.users.push_back(user);
  }
  const std::vector<int> operands = old.operands;
  set_operands(term, {});
  terms_[term].operands = operands; // As those of any dead term, they do not count as uses.
  replacements_.emplace_back(term, replacement);
}

std::vector<int> Program::sorted_order() const {
  std::vector<int> order;
  std::vector<bool> is_placed(size());
  // For each term, the latest write that it needs. It cannot go before that one.
  std::vector<int> last_write(size(), none);
  for (int id = 0; id < size(); ++id) {
    for (const int operand : terms_[id].operands)
      last_write[id] = std::max(last_write[id], operand < id ? last_write[operand] : size());
    if (terms_[id].base() != none) last_write[id] = std::max(last_write[id], id);
  }

  const auto place = [&](const auto& self, int id) -> void {
    if (is_placed[id]) return;
    for (const int operand : terms_[id].operands) self(self, operand);
    if (is_placed[id]) return; // It is a Result, and went with its tuple.
    for (const int last = id + terms_[id].result_count; id <= last; ++id) {
      is_placed[id] = true;
      order.push_back(id);
    }
  };
  // What reads the base, and whatever a kernel would compute together with that.
  std::vector<int> seen_for(size(), none);
  const auto place_readers = [&](int write) {
    for (std::vector open{terms_[write].base()}; !open.empty();) {
      const Term& read = terms_[open.back()];
      open.pop_back();
      for (const int user : read.users) {
        if (last_write[user] >= write || std::exchange(seen_for[user], write) == write) continue;
        place(place, user);
        if (terms_[user].is(prim::Kind::elementwise) || terms_[user].is(prim::Kind::reindexing))
          open.push_back(user);
      }
    }
  };

  for (int id = 0; id < size(); ++id)
    if (terms_[id].is(prim::Kind::check)) place(place, id);
  for (int id = 0; id < size(); ++id) {
    if (terms_[id].base() != none && terms_[id].is_live()) place_readers(id);
    place(place, id);
  }
  return order;
}

void Program::sort() {
  const std::vector<int> order = sorted_order();
  std::vector<int> moved(size());
  for (int position = 0; position < size(); ++position) moved[order[position]] = position;
  std::vector<int> successor = moved;
  for (; !replacements_.empty(); replacements_.pop_back())
    successor[replacements_.back().first] = successor[replacements_.back().second];
  for (int& term : entries) term = successor[term];

  if (!std::ranges::is_sorted(order)) {
    std::vector<Term> sorted;
    sorted.reserve(terms_.size());
    for (const int id : order) sorted.push_back(std::move(terms_[id]));
    terms_ = std::move(sorted);
  }
  for (Term& term : terms_) term.users.clear();
  for (int id = size() - 1; id >= 0; --id)
    for (int& operand : terms_[id].operands) {
      operand = moved[operand];
      if (terms_[id].is_live()) terms_[operand].users.push_back(id);
    }
}

bool Program::is_fusible(int term) const {
  const Term& t = terms_[term];
  if (t.is(prim::Kind::component)) return is_fusible(t.operands[0]);
  return !t.is(prim::Kind::memory) && !t.is(prim::Kind::library) && !t.is(prim::Kind::check);
}

bool Program::is_private(int term) const {
  const Term& t = terms_[term];
  return t.uses() == 1 && !t.is_kept() && !t.marks.unfused && !t.marks.is_tiled;
}

bool Program::are_aliases(int a, int b) const {
  const auto* first = terms_[a].as<prim::Input>();
  const auto* second = terms_[b].as<prim::Input>();
  return a == b ||
         (first != nullptr && second != nullptr && first->memory.address == second->memory.address);
}

} // namespace afx::jit
