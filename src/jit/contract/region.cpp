#include "jit/contract/region.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

bool is_real_product(const Term& term) {
  const auto* product = term.as<prim::Product>();
  return product != nullptr && !product->is_triangle && !is_complex(term.type) &&
         term.marks.reassociate && !term.marks.unfused;
}

bool is_tile_reducer(ir::Reducer reducer) {
  using enum ir::Reducer;
  return info(reducer).adds || gives_position(reducer) || reducer == mean || reducer == min ||
         reducer == max;
}

class RegionFinder {
public:
  RegionFinder(const Program& program, int product)
      : program_(program), region_{program[product].size()} {
    add_product(product);
  }

  Region run() && {
    while (!open_.empty()) {
      const int id = open_.back();
      open_.pop_back();
      visit(id);
    }
    std::ranges::sort(region_.sinks, {}, &Sink::term);
    return std::move(region_);
  }

private:
  void reach(int id) {
    if (reached_.insert(id).second) open_.push_back(id);
  }

  void add_product(int id) {
    if (!reached_.contains(id)) region_.products.push_back(id);
    reach(id);
  }

  bool is_small(const Term& term) const { return 4 * term.size() <= region_.size; }

  bool continues(const Term& term) const {
    return (term.is(prim::Kind::elementwise) || term.is<prim::View>()) && !term.marks.unfused &&
           !is_small(term) && term.size() <= region_.size;
  }

  std::optional<Sink> as_sink(int user, int operand) const {
    const Term& term = program_[user];
    if (term.marks.unfused) return std::nullopt;
    if (const auto* reduce = term.as<prim::Reduce>()) {
      const bool suits =
          term.marks.reassociate && is_tile_reducer(reduce->reducer) && !is_complex(term.type);
      return suits ? std::optional(Sink{Sink::Kind::reduction, user}) : std::nullopt;
    }
    if (is_real_product(term) && !term.marks.is_tiled)
      return Sink{Sink::Kind::weighted_sum, user, term.operands[0] == operand ? 0 : 1};
    if (term.is(prim::Kind::reindexing) && term.operands[0] == operand && is_small(term))
      return Sink{Sink::Kind::store, user};
    return std::nullopt;
  }

  bool must_be_stored(int id) const {
    const Term& term = program_[id];
    // A later evaluation might not regroup its products in the same way.
    const Keep least = term.rules.empty() ? Keep::yes : Keep::unless_tiled;
    return term.keep >= least || term.marks.is_unchecked ||
           std::ranges::any_of(term.users, [&](int user) {
             return !continues(program_[user]) && !as_sink(user, id);
           });
  }

  void visit(int id) {
    if (!program_[id].is<prim::Product>())
      for (const int operand : program_[id].operands) look_for_products(operand);
    if (must_be_stored(id)) return region_.sinks.push_back({Sink::Kind::store, id});
    region_.unstored.insert(id);
    for (const int user : program_[id].users) {
      if (continues(program_[user])) reach(user);
      else if (ended_.insert(user).second) region_.sinks.push_back(*as_sink(user, id));
    }
  }

  void look_for_products(int id) {
    const Term& term = program_[id];
    if (term.size() != region_.size || !searched_.insert(id).second || must_be_stored(id)) return;
    if (is_worth_tiling(program_, id)) add_product(id);
    else if (continues(term))
      for (const int operand : term.operands) look_for_products(operand);
  }

  const Program& program_;
  Region region_;
  std::vector<int> open_;
  std::set<int> reached_;
  std::set<int> searched_;
  std::set<int> ended_;
};

} // namespace

Sides::Sides(const Program& program, int product) {
  const SymShape& left = program[program[product].operands[0]].shape;
  batch = batch_of(left).elements();
  rows = rows_of(left);
  depth = columns_of(left);
  columns = columns_of(program[program[product].operands[1]].shape);
}

bool is_worth_tiling(const Program& program, int term) {
  const Term& product = program[term];
  if (!is_real_product(product) || !product.is_live()) return false;
  if (product.marks.is_tiled) return true;
  if (product.size() < ir::Contraction::least_size) return false;
  const auto [batch, rows, depth, columns] = Sides(program, term);
  return depth > 1 && rows * columns >= (rows + columns) * depth;
}

Region region_of(const Program& program, int product) {
  return RegionFinder(program, product).run();
}

Region region_alone(const Program& program, int product) {
  return {program[product].size(), {product}, {}, {{Sink::Kind::store, product}}};
}

} // namespace afx::jit
