#include "jit/rewrite/route_products.hpp"

#include "jit/indexing.hpp"
#include "jit/rewrite/range_check.hpp"
#include "jit/rewrite/regrouping.hpp"

#include <algorithm>
#include <utility>

namespace afx::jit {
namespace {

using Kind = Factor::Kind;

/// How two matrices are multiplied.
enum class Route : std::uint8_t { plain, sum, scaling, solve, gram, hermitian_gram };

constexpr bool beats_blas(Route route) {
  return route == Route::gram || route == Route::hermitian_gram;
}

/// Adds the terms that compute a chain in a given order.
class Router {
public:
  Router(Program& program, const Target& target, Regrouping regrouping, DType type)
      : program_(program), target_(target), chain_(std::move(regrouping.chain)),
        order_(std::move(regrouping.order)), type_(type) {
    if (regrouping.is_checked) check_.emplace(program, type);
    const auto is_sum = [](const Factor& x) { return x.kind == Kind::ones; };
    const bool sums = std::any_of(chain_.factors.begin(), chain_.factors.end(), is_sum);
    if (chain_.part != Chain::Part::whole)
      rules_.emplace_back(chain_.part == Chain::Part::trace ? "trace-of-product"
                                                            : "diagonal-of-product");
    if (chain_.is_sliced) rules_.emplace_back("slice-of-product");
    if (order_ != chain_.written) rules_.emplace_back(sums ? "sum-of-product" : "chain-order");
    if (regrouping.moves_scalars) rules_.emplace_back("scale-last");
  }

  /// Whether this differs from what is written.
  bool gains() const {
    return !rules_.empty() || std::any_of(order_.begin(), order_.end(), [&](const auto& product) {
      const auto [first, last] = product.first;
      const std::vector<Factor>& factors = chain_.factors;
      const auto is_special = [&](int i) {
        return factors[i].kind == Kind::diagonal || factors[i].kind == Kind::inverse;
      };
      return is_special(first) || is_special(last) ||
             (last == first + 1 && beats_blas(route_of(factors[first], factors[last])));
    });
  }

  /// The term that has the chain's value, in this shape.
  int add_terms(const SymShape& shape) {
    const auto [a, b] = operands_of(chain_.all());
    const Factor last = chain_.part == Chain::Part::whole ? product_of(a, b) : diagonal_of(a, b);
    int result = check_ ? check_->scaled({last, a, b}, all_scales())
                        : times(program_, term_of(last), chain_.scales[chain_.all()]);
    if (chain_.divisor != 1)
      result = apply(Op::divide, {result, program_.constant(chain_.divisor, type_)});
    if (check_) check_->finish(result);
    return program_.view(result, aligned(program_[result].shape, shape), shape);
  }

private:
  Route route_of(const Factor& a, const Factor& b) const {
    const auto has = [&](Kind kind) { return a.kind == kind || b.kind == kind; };
    if (has(Kind::ones)) return Route::sum;
    if (has(Kind::diagonal)) return Route::scaling;
    if (has(Kind::inverse)) return Route::solve;

    // A complex scalar would spoil the symmetry of X^H X.
    const bool may_scale = !is_complex(type_) && may_move_scalars(program_);
    if (!suits_gram(a, b, chain_.precision, target_) ||
        !are_one_matrix(program_, a, b.transposed(), may_scale))
      return Route::plain;
    const bool conjugates = source_of(program_, a, may_scale).conjugated !=
                            source_of(program_, b, may_scale).conjugated;
    return conjugates ? Route::hermitian_gram : Route::gram;
  }

  ir::Coefficient all_scales() const {
    ir::Coefficient product;
    for (const auto& [span, scale] : chain_.scales) product = product * scale;
    return product;
  }

  /// A checked chain applies its scalars last, and any other where they are written.
  Factor intermediate(Span span) {
    Factor x = chain_.factors[span.first];
    if (span.first != span.last) {
      const auto [a, b] = operands_of(span);
      x = product_of(a, b);
      if (check_) check_->add({x, a, b});
    }
    if (check_ || chain_.scales[span].is_one()) return x;
    return Factor::of(times(program_, term_of(x), chain_.scales[span]), {x.rows, x.columns}, x.rows,
                      x.columns);
  }

  Factor product_of(const Factor& a, const Factor& b) {
    const auto whole = [&, shape = SymShape(a.rows, b.columns)](int term) {
      return Factor::of(term, program_[term].shape, shape[0], shape[1]);
    };
    switch (const Route route = route_of(a, b)) {
    case Route::plain: return whole(plain_product(a, b));
    case Route::sum:
      return whole(a.kind == Kind::ones ? sum(term_of(b), 0b01) : sum(term_of(a), 0b10));
    case Route::scaling: return whole(a.kind == Kind::diagonal ? scaled(b, a, 0) : scaled(a, b, 1));
    case Route::solve:
      return a.kind == Kind::inverse ? solved(a, b)
                                     : solved(b.transposed(), a.transposed()).transposed();
    default: return whole(gram(a, b, route == Route::hermitian_gram));
    }
  }

  std::pair<Factor, Factor> operands_of(Span span) {
    const int middle = order_.at(span);
    return {intermediate({span.first, middle}), intermediate({middle + 1, span.last})};
  }

  Factor diagonal_of(const Factor& a, const Factor& b) {
    const int sums = sum(apply(Op::multiply, {term_of(a), term_of(b.transposed())}),
                         chain_.part == Chain::Part::trace ? 0b11 : 0b10);
    const SymShape& shape = program_[sums].shape;
    return Factor::of(sums, shape, shape[0], 1);
  }

  int plain_product(const Factor& a, const Factor& b) {
    if (a.columns == 1) return named(apply(Op::multiply, {term_of(a), term_of(b)}));
    if (a.rows == 1 && b.columns == 1)
      return sum(apply(Op::multiply, {term_of(a), term_of(b.transposed())}), 0b10);
    // The copies are for when BLAS cannot read a factor where it lies.
    return named(program_.add({prim::Product(),
                               type_,
                               {a.rows, b.columns},
                               {program_.copy(term_of(a)), program_.copy(term_of(b))},
                               {.reassociate = true, .precision = chain_.precision}}));
  }

  int gram(const Factor& a, const Factor& b, bool is_hermitian) {
    rules_.emplace_back("gram");
    const int triangle = plain_product(a, b);
    program_[triangle].as<prim::Product>()->is_triangle = true;
    const SymInt side = a.rows;
    const int is_upper = program_.apply(Op::less_equal, DType::boolean,
                                        {program_.iota({side, 1}), program_.iota(side)});
    return apply(Op::where, {is_upper, triangle,
                             term_of({triangle, following(1, 0), side, side, is_hermitian})});
  }

  /// x times the elements of a diagonal matrix, which run along `axis`.
  int scaled(const Factor& x, Factor diagonal, int axis) {
    rules_.emplace_back("diagonal-scaling");
    diagonal.at = diagonal.at.after(following(axis, axis));
    (axis == 0 ? diagonal.columns : diagonal.rows) = 1;
    return named(apply(Op::multiply, {term_of(diagonal), term_of(x)}));
  }

  /// The getrs that made the inverse, on another right-hand side. Its arrays are column-major.
  Factor solved(const Factor& inverse, const Factor& right) {
    rules_.emplace_back("inverse-to-solve");
    const Inverse parts = *inverse_at(program_, inverse.term);
    const bool is_transposed = inverse.at != following(1, 0);
    const SymShape column(right.rows, 1);
    int first_powers = term_of(Factor::of(parts.row_powers, column, right.rows, 1).transposed());
    int last_powers = parts.column_powers;
    if (is_transposed) std::swap(first_powers, last_powers);
    const int columns = apply(Op::scalbn, {term_of(right.transposed()), first_powers});

    std::vector<int> operands = program_[parts.solver].operands;
    operands[0] = columns;
    const prim::Solve solve{ir::Routine::getrs,
                            is_transposed ? ir::Transpose::plain : ir::Transpose::none};
    const int result = named(program_.add({solve, type_, {}, std::move(operands)})) + 1;
    const SymShape shape(right.columns, right.rows);
    return Factor::of(apply(Op::scalbn, {result, last_powers}), shape, shape[0], shape[1])
        .transposed();
  }

  /// Over some axes of a matrix, which it keeps.
  int sum(int matrix, AxisSet axes) {
    SymShape shape = program_[matrix].shape;
    for (const int axis : {0, 1})
      if (contains(axes, axis) && std::exchange(shape[axis], 1) == 1) axes &= ~(1U << axis);
    if (axes == 0) return named(matrix);
    return named(program_.reduce(ir::Reducer::sum, matrix, axes, shape));
  }

  int term_of(const Factor& x) { return jit::term_of(program_, x); }

  int apply(Op op, std::vector<int> operands) {
    const int term = program_.apply(op, type_, std::move(operands));
    program_[term].marks.reassociate = true;
    return term;
  }

  /// Gives a term the rules that have not been shown yet.
  int named(int term) {
    program_[term].rules = std::exchange(rules_, {});
    return term;
  }

  Program& program_;
  const Target& target_;
  Chain chain_;
  Bracketing order_;
  DType type_;
  std::optional<RangeCheck> check_;
  std::vector<std::string_view> rules_;
};

} // namespace

void route_products(Program& program, const Target& target) {
  // A plan that gives way starts again, which the other processes of a collective would not do.
  bool may_check = program.caution().order != runtime::Caution::Order::as_written;
  for (int id = 0; id < program.size(); ++id)
    if (program[id].is<prim::Collective>()) may_check = false;

  // Consumers come first, so that each chain is as long as it can be.
  std::vector<bool> is_settled(program.size());
  for (int id = program.size() - 1; id >= 0; --id) {
    std::optional<Chain> chain = is_settled[id] ? std::nullopt : find_chain(program, id);
    auto regrouping = chain ? regroup(program, std::move(*chain), target, may_check) : std::nullopt;
    if (!regrouping) continue;
    for (const int product : regrouping->chain.products) is_settled[product] = true;
    const SymShape shape = program[id].shape;
    Router router(program, target, std::move(*regrouping), program[id].type);
    if (router.gains()) program.replace(id, router.add_terms(shape));
  }
}

} // namespace afx::jit
