#include "jit/rewrite/fold_products.hpp"

#include "jit/rewrite/blas_form.hpp"
#include "jit/rewrite/scaled.hpp"

#include <algorithm>
#include <utility>

namespace afx::jit {
namespace {

using Form = Term::Form;
using runtime::Coefficient;

/// A matrix as BLAS reads it.
struct Operand {
  Scaled value;
  Layout layout;
  ir::MatrixOperand form;
};

class Folder {
public:
  Folder(Program& program, int root) : program_(program), root_(root) {}

  void run() {
    const Scaled whole{root_, IndexMap::identity(root().shape)};
    if (root().form == Form::product) {
      fold(whole, std::nullopt);
      return;
    }
    const Scaled core = innermost(program_, whole);
    const Term& term = program_[core.term];
    if (term.form == Form::product) fold(core, std::nullopt);
    else if (is_sum(term) && term.marks.reassociate && !core.conjugated) fold_sum(core);
  }

private:
  Term& root() { return program_[root_]; }

  static bool is_sum(const Term& term) {
    return term.form == Form::apply && (term.op == Op::add || term.op == Op::subtract);
  }

  void fold_sum(const Scaled& sum) {
    const Term& term = program_[sum.term];
    if (term.shape != root().shape || sum.at != IndexMap::identity(term.shape)) return;
    std::array sides{sum, sum};
    for (const int side : {0, 1}) sides[side].term = term.operands[side];
    if (term.op == Op::subtract) sides[1].scale.negated = !sum.scale.negated;
    if (program_[sides[0].term].shape != program_[sides[1].term].shape) return;

    for (const int side : {1, 0}) {
      if (!program_.is_private(sides[side].term)) continue;
      const Scaled product = innermost(program_, sides[side]);
      if (program_[product.term].form != Form::product || !program_[product.term].marks.reassociate)
        continue;
      if (const auto c = addend(sides[1 - side]); c && fold(product, c)) return;
    }
  }

  /// C and beta, if accumulating is no worse than a kernel after the product.
  std::optional<Scaled> addend(Scaled x) {
    bool is_free = program_.is_private(x.term);
    for (auto next = peel(program_, x);
         next && next->at == x.at && !next->conjugated && !program_[x.term].marks.wanted &&
         program_[next->term].shape == root().shape;
         next = peel(program_, x)) {
      x = std::move(*next);
      is_free = is_free && program_.is_private(x.term);
    }
    const Term& term = program_[x.term];
    if (root().destination != none)
      return term.memory.is_the_destination ? std::optional(x) : std::nullopt;
    is_free = is_free && (term.memory.disposable || term.form == Form::product);
    const bool is_stored_anyway = root().marks.wanted || !root().cut.empty();
    return term.layout().is_row_major() && (is_free || is_stored_anyway) ? std::optional(x)
                                                                         : std::nullopt;
  }

  /// The innermost form of a factor that BLAS can read.
  std::optional<Operand> operand(int term, bool conjugated, bool transpose, bool may_scale) const {
    const Shape shape = program_[term].shape;
    std::optional<Operand> best;
    for (std::optional x = Scaled{term, IndexMap::identity(shape), {}, conjugated}; x;
         x = peel(program_, *x, may_scale)) {
      const Term& source = program_[x->term];
      const bool in_memory = !source.is_fusible() || source.marks.wanted;
      const Layout layout = x->at.applied_to(source.layout(), shape);
      const auto form = as_blas_operand(transpose ? transposed(layout) : layout, x->conjugated);
      if (form && (in_memory || source.size() <= shape.elements())) best = {*x, layout, *form};
      if (in_memory && best && best->value.term == x->term) break;
    }
    return best;
  }

  /// Where each element of the m by n product must go for the root to hold `product`.
  std::optional<Layout> output_layout(const Scaled& product, const Shape& shape) {
    const Layout target =
        program_[root().destination == none ? root_ : root().destination].layout();
    const Layout seen = product.at.applied_to(program_[product.term].layout(), root().shape);
    if (root().size() != shape.elements() || seen.offset != 0) return std::nullopt;
    if (seen.is_row_major()) return target.reshaped(shape);
    if (seen == transposed(Layout::row_major(shape))) return transposed(target);
    return std::nullopt;
  }

  bool fold(const Scaled& product, const std::optional<Scaled>& c) {
    const Term& term = program_[product.term];
    if (term.gemm || (!product.scale.is_one() && !term.marks.reassociate)) return false;
    std::array factors{term.operands[0], term.operands[1]};
    Shape shape = program_[factors[0]].shape;
    const int64_t inner =
        std::exchange(shape[shape.ndim() - 1], columns_of(program_[factors[1]].shape));
    auto output = output_layout(product, shape);
    if (!output) return false;

    // BLAS writes columns, so a row-major result is computed as (A B)^T = B^T A^T.
    const auto in_rows = as_blas_operand(transposed(*output), false);
    const bool transpose = in_rows && in_rows->op == ir::Transpose::none;
    if (transpose) {
      output = transposed(*output);
      std::swap(factors[0], factors[1]);
    }
    const auto written = as_blas_operand(*output, false);
    auto a = operand(factors[0], product.conjugated, transpose, term.marks.reassociate);
    auto b = operand(factors[1], product.conjugated, transpose, term.marks.reassociate);
    if (!written || written->op != ir::Transpose::none || !a || !b) return false;

    ir::Gemm call{term.type,
                  static_cast<int>(rows_of(output->shape)),
                  static_cast<int>(columns_of(output->shape)),
                  static_cast<int>(inner),
                  a->form,
                  b->form,
                  *written,
                  static_cast<int>(shape.ndim() == 3 ? shape[0] : 1)};
    if (prefer_matvec(call)) std::swap(a, b);
    if (term.is_triangle && program_.are_aliases(a->value.term, b->value.term) &&
        a->layout.offset == b->layout.offset)
      prefer_triangle(call);
    root().rules = term.rules;
    replace_root(call, *a, *b, product.scale, c);
    return true;
  }

  void replace_root(const ir::Gemm& call, const Operand& a, const Operand& b,
                    const Coefficient& scale, const std::optional<Scaled>& c) {
    const auto address = [&](const Operand& x) {
      return runtime::Address{x.value.term, x.layout.offset * size_of(call.type)};
    };
    Term& term = root();
    term.form = Form::product;
    term.gemm = {call,
                 address(a),
                 address(b),
                 {root_},
                 scale * a.value.scale * b.value.scale,
                 c ? c->scale : Coefficient{},
                 c.has_value()};

    if (!a.layout.is_row_major() || !b.layout.is_row_major()) term.rules.emplace_back("fold-view");
    if (!term.gemm->alpha.is_one()) term.rules.emplace_back("fold-alpha");
    if (c) term.rules.emplace_back("fold-beta");
    if (term.destination != none) term.rules.emplace_back("fold-store");

    std::vector operands{a.value.term, b.value.term};
    if (c) operands.push_back(c->term);
    for (const int operand : operands)
      if (program_[operand].is_fusible()) program_[operand].cut = "a matrix product reads it";
    program_.set_operands(root_, std::move(operands));
  }

  Program& program_;
  int root_;
};

} // namespace

void fold_products(Program& program) {
  // Consumers come first, so that each product takes in as much as it can.
  std::vector<bool> near_product(program.size());
  for (int id = 0; id < program.size(); ++id) {
    const std::vector<int>& operands = program[id].operands;
    near_product[id] = program[id].form == Form::product ||
                       std::any_of(operands.begin(), operands.end(), [&](int operand) {
                         return near_product[operand] && program[operand].uses == 1;
                       });
  }
  for (int id = program.size() - 1; id >= 0; --id) {
    const Term& term = program[id];
    if (near_product[id] && term.is_live() && ir::is_blas_type(term.type) &&
        (term.form == Form::product || term.form == Form::apply))
      Folder(program, id).run();
  }
}

} // namespace afx::jit
