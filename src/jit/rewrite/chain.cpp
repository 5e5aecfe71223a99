#include "jit/rewrite/chain.hpp"
#include "jit/indexing.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// Ordering takes cubic time. A longer chain is ordered in pieces.
constexpr int most_products = 256;

/// The loops that one axis of a map follows, a bit each.
AxisSet loops_of(const IndexMap& map, int axis) {
  AxisSet loops = 0;
  for (const auto& link : map.links())
    if (link.axis == axis && !link.is_offset()) loops |= 1U << link.loop;
  return loops;
}

/// `map` for one axis, with the other following `other_loop` instead.
IndexMap only(const IndexMap& map, int axis, int other_loop) {
  IndexMap result;
  for (const auto& link : map.links())
    if (link.axis == axis) result.add(axis, link.loop, link.step);
  result.add(1 - axis, other_loop, 1);
  return result;
}

class Finder {
public:
  Finder(const Program& program, int root) : program_(program), root_(root) {}

  std::optional<Chain> run() && {
    const Term& term = program_[root_];
    const auto* reduce = term.as<prim::Reduce>();
    const bool sums = reduce != nullptr;
    const int source = sums ? term.operands[0] : root_;
    const SymShape& shape = program_[source].shape;
    if (squeezed(shape).ndim() > 2) return std::nullopt;
    SymShape sides = squeezed(shape);
    while (sides.ndim() < 2) sides.push_back(1);

    std::array is_summed{false, false};
    const IndexMap placement = placed(shape);
    for (const auto& link : placement.links())
      is_summed[link.loop] = sums && contains(reduce->axes, link.axis);
    if (sums && reduce->reducer == ir::Reducer::mean)
      chain_.divisor = reduced_extents(program_, root_).elements();

    const Factor whole = Factor::of(source, shape, sides[0], sides[1]);
    if (const auto product = product_in(whole); product && is_diagonal(*product, whole)) {
      add_product(*product, whole.rows, whole.rows);
      chain_.part = sums ? Chain::Part::trace : Chain::Part::diagonal;
      return std::move(chain_);
    }

    if (is_summed[0])
      chain_.factors.push_back({none, {}, 1, whole.rows, false, Factor::Kind::ones});
    add(whole);
    if (chain_.products.empty()) return std::nullopt;
    if (is_summed[0]) chain_.written[chain_.all()] = 0;
    if (is_summed[1]) {
      chain_.factors.push_back({none, {}, whole.columns, 1, false, Factor::Kind::ones});
      chain_.written[chain_.all()] = chain_.all().last - 1;
    }
    return std::move(chain_);
  }

private:
  /// A product, with `at` leading to its row and its column.
  struct Product {
    Scaled value;
    Factor left;
    Factor right;
  };

  bool is_free(const Factor& x) const { return x.term == root_ || program_.is_private(x.term); }

  /// The product that a factor reads, if nothing else needs it.
  std::optional<Product> product_in(const Factor& x) const {
    if (!is_free(x)) return std::nullopt;
    Scaled core = innermost(program_, x.value());
    const Term& term = program_[core.term];
    const bool is_outer = term.marks.structure == Structure::outer;
    if ((!term.is<prim::Product>() && !is_outer) || !term.marks.reassociate ||
        term.shape.ndim() > 2 || count_of(chain_.products) >= most_products)
      return std::nullopt;

    const SymShape& left = program_[term.operands[0]].shape;
    const SymShape& right = program_[term.operands[1]].shape;
    const SymShape shape(left[0], columns_of(right));
    core.at = aligned(shape, term.shape)
                  .after(core.at)
                  .after(IndexMap::identity(SymShape(x.rows, x.columns)));
    return Product{core, Factor::of(term.operands[0], left, shape[0], left[1]),
                   Factor::of(term.operands[1], right, left[1], shape[1])};
  }

  static bool is_diagonal(const Product& product, const Factor& x) {
    return x.columns == 1 && loops_of(product.value.at, 0) == 1 &&
           loops_of(product.value.at, 1) == 1;
  }

  /// Appends a factor, or the factors that it is the product of.
  void add(const Factor& x) {
    if (auto product = product_in(x)) {
      const std::pair follows(loops_of(product->value.at, 0), loops_of(product->value.at, 1));
      const AxisSet row = x.rows > 1 ? 1 : 0;
      const AxisSet column = x.columns > 1 ? 2 : 0;
      if (follows == std::pair(row, column)) return add_product(*product, x.rows, x.columns);
      if (follows == std::pair(column, row)) { // (A B)^T = B^T A^T
        product->value.at = following(1, 0).after(product->value.at);
        return add_product(
            {product->value, product->right.transposed(), product->left.transposed()}, x.rows,
            x.columns);
      }
    }
    add_leaf(x);
  }

  /// The rows of the left factor, and the columns of the right one, are those that `at` picks.
  void add_product(const Product& product, SymInt rows, SymInt columns) {
    const Scaled& value = product.value;
    Factor left = product.left;
    Factor right = product.right;
    chain_.is_sliced = chain_.is_sliced || rows < left.rows || columns < right.columns;
    chain_.products.push_back(value.term);
    chain_.precision = std::min(chain_.precision, program_[value.term].marks.precision);

    left.at = left.at.after(only(value.at.after(following(0, none)), 0, 1));
    right.at = right.at.after(only(value.at.after(following(1, 1)), 1, 0));
    left.rows = rows;
    right.columns = columns;
    left.conjugated = right.conjugated = value.conjugated;

    const int first = count_of(chain_.factors);
    add(left);
    const int middle = chain_.all().last;
    add(right);
    chain_.written[{first, chain_.all().last}] = middle;
    chain_.scales[{first, chain_.all().last}] = value.scale;
  }

  void add_leaf(Factor x) {
    const Scaled core = innermost(program_, x.value());
    if (is_free(x) && !core.conjugated && inverse_at(program_, core.term) &&
        is_all_of_square(core, x)) {
      const int position = count_of(chain_.factors);
      chain_.scales[{position, position}] = core.scale;
      x = {core.term, core.at, x.rows, x.columns, false, Factor::Kind::inverse};
    }
    for (std::optional inner = x.value(); inner; inner = peel(program_, *inner)) {
      const Structure structure = program_[inner->term].marks.structure;
      if ((structure == Structure::diagonal || structure == Structure::identity) &&
          is_all_of_square(*inner, x))
        x.kind = Factor::Kind::diagonal;
    }
    chain_.factors.push_back(std::move(x));
  }

  bool is_all_of_square(const Scaled& value, const Factor& x) const {
    return x.rows == x.columns && program_[value.term].shape == SymShape(x.rows, x.rows) &&
           (value.at == following(0, 1) || value.at == following(1, 0));
  }

  const Program& program_;
  int root_;
  Chain chain_;
};

} // namespace

std::optional<Inverse> inverse_at(const Program& program, int id) {
  const auto is_scaling = [&](int term) {
    return program[term].applies(Op::scalbn) && program.is_private(term);
  };
  if (!is_scaling(id) || !is_scaling(program[id].operands[0])) return std::nullopt;
  const Term& inner = program[program[id].operands[0]];
  const int result = inner.operands[0];
  if (!program[result].is<prim::Result>() || !program.is_private(result)) return std::nullopt;
  const int solver = program[result].operands[0];
  const auto* call = program[solver].as<prim::Solve>();
  if (call == nullptr || call->routine != ir::Routine::getrs || call->op != ir::Transpose::none ||
      program[program[solver].operands[0]].marks.structure != Structure::identity)
    return std::nullopt;
  return Inverse{solver, inner.operands[1], program[id].operands[1]};
}

std::optional<Chain> find_chain(const Program& program, int root) {
  const Term& term = program[root];
  const auto* reduce = term.as<prim::Reduce>();
  const bool sums = reduce != nullptr &&
                    (reduce->reducer == ir::Reducer::sum || reduce->reducer == ir::Reducer::mean);
  // A view has no marks, so those of the product decide.
  const bool can_start = term.is<prim::View>()
                             ? term.size() < program[term.operands[0]].size()
                             : (term.is<prim::Product>() || sums) && term.marks.reassociate;
  if (!can_start || !term.is_live() || !ir::is_blas_type(term.type)) return std::nullopt;
  return Finder(program, root).run();
}

} // namespace afx::jit
