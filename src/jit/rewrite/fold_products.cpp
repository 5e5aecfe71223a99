#include "jit/rewrite/fold_products.hpp"

#include "jit/rewrite/blas_form.hpp"
#include "jit/rewrite/scaled.hpp"
#include "jit/rewrite/split_factor.hpp"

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

/// What is added to a product.
struct Addend {
  std::optional<Scaled> c;
  int bias = none;
};

class Folder {
public:
  Folder(Program& program, int root, const runtime::Target& target)
      : program_(program), root_(root), target_(target) {}

  void run() {
    const Scaled whole{root_, IndexMap::identity(root().shape)};
    if (root().form == Form::product) {
      fold(whole);
      return;
    }
    if (is_half(root().type)) return fold_cast();
    const Scaled core = innermost(program_, whole);
    const Term& term = program_[core.term];
    if (term.form == Form::product) fold(core);
    else if (is_sum(term) && term.marks.reassociate && !core.conjugated) fold_sum(core);
  }

private:
  Term& root() { return program_[root_]; }

  bool is_stored_anyway() { return root().marks.wanted || !root().cut.empty(); }

  void fold_cast() {
    const int wide = root().operands[0];
    if (!target_.has_tensor_cores || root().op != Op::cast || !program_.is_private(wide) ||
        program_[wide].type != DType::float32 || program_[wide].shape != root().shape)
      return;
    const Scaled core = innermost(program_, {wide, IndexMap::identity(root().shape)});
    if (program_[core.term].form != Form::product) return;
    // Tiles of a half type must span the inner axis, or the sum would be rounded between them.
    const int64_t inner = columns_of(program_[program_[core.term].operands[0]].shape);
    if (target_.chunk_bytes == 0 || inner <= target_.chunk_bytes / 512) fold(core);
  }

  void fold_sum(const Scaled& sum) {
    const Term& term = program_[sum.term];
    // A scalar is not distributed, since the scaled terms might overflow where their sum does not.
    if (term.shape != root().shape || sum.at != IndexMap::identity(term.shape) ||
        !sum.scale.factors.empty())
      return;
    std::array sides{sum, sum};
    for (const int side : {0, 1}) sides[side].term = term.operands[side];
    if (term.op == Op::subtract) sides[1].scale.negated = !sum.scale.negated;

    for (const int side : {1, 0}) {
      if (!program_.is_private(sides[side].term) || program_[sides[side].term].shape != term.shape)
        continue;
      const Scaled product = innermost(program_, sides[side]);
      if (program_[product.term].form != Form::product || !program_[product.term].marks.reassociate)
        continue;
      const Scaled& other = sides[1 - side];
      if (program_[other.term].shape != term.shape) {
        if (is_bias(other) && fold(product, {.c = {}, .bias = other.term})) return;
      } else if (const auto c = addend(other); c && fold(product, {c})) {
        return;
      }
    }
  }

  /// Whether an epilogue can add this to each row, and so save a kernel.
  bool is_bias(const Scaled& x) {
    const Term& term = program_[x.term];
    return target_.is_gpu && is_stored_anyway() && root().destination == none &&
           root().shape.ndim() == 2 && !is_complex(term.type) && x.scale.is_one() &&
           term.form == Form::stored && term.layout().is_row_major() &&
           term.size() == root().shape[1] && squeezed(term.shape).ndim() == 1 &&
           columns_of(term.shape) == term.size() && term.memory.alignment == 16;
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
    return term.layout().is_row_major() && (is_free || is_stored_anyway()) ? std::optional(x)
                                                                           : std::nullopt;
  }

  /// As peel(), but it also steps from a float to the half type of the root, which it came from.
  std::optional<Scaled> further_in(Scaled x, bool may_scale) const {
    const Term& term = program_[x.term];
    const DType type = program_[root_].type;
    if (term.type == type || term.form != Form::apply || term.op != Op::cast ||
        program_[term.operands[0]].type != type || program_[term.operands[0]].shape != term.shape)
      return peel(program_, std::move(x), may_scale && !is_half(term.type));
    x.term = term.operands[0];
    return x;
  }

  /// The innermost form of a factor that BLAS can read, in the type of the root.
  std::optional<Operand> operand(int term, bool conjugated, bool transpose, bool may_scale) const {
    const Shape shape = program_[term].shape;
    std::optional<Operand> best;
    for (std::optional x = Scaled{term, IndexMap::identity(shape), {}, conjugated}; x;
         x = further_in(*x, may_scale)) {
      const Term& source = program_[x->term];
      if (source.type != program_[root_].type) continue;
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

  bool fold(const Scaled& product, const Addend& added = {}) {
    const Term& term = program_[product.term];
    if (term.gemm || (!product.scale.is_one() && !term.marks.reassociate)) return false;
    std::array factors{term.operands[0], term.operands[1]};
    Shape shape = program_[factors[0]].shape;
    const int64_t inner =
        std::exchange(shape[shape.ndim() - 1], columns_of(program_[factors[1]].shape));
    const bool has_alpha = takes_alpha(target_, rows_of(shape), inner, columns_of(shape));
    if (!has_alpha && !product.scale.factors.empty()) return false;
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
    // The parts of a split factor are those of all of it, with its scalars.
    const bool is_split = term.operands.size() > 2 && !is_half(root().type);
    const bool may_scale =
        term.marks.reassociate && !is_split && has_alpha && may_move_scalars(program_);
    auto a = operand(factors[0], product.conjugated, transpose, may_scale);
    auto b = operand(factors[1], product.conjugated, transpose, may_scale);
    if (!written || written->op != ir::Transpose::none || !a || !b) return false;

    ir::Gemm call{term.type,
                  static_cast<int>(rows_of(output->shape)),
                  static_cast<int>(columns_of(output->shape)),
                  static_cast<int>(inner),
                  a->form,
                  b->form,
                  *written,
                  static_cast<int>(shape.ndim() == 3 ? shape[0] : 1)};
    if (!is_half(root().type) && prefer_matvec(call)) std::swap(a, b);
    if (term.is_triangle && program_.are_aliases(a->value.term, b->value.term) &&
        a->layout.offset == b->layout.offset)
      prefer_triangle(call);
    if (call.routine == ir::Blas::gemm) call.arithmetic = arithmetic_of(term);
    if (call.routine == ir::Blas::gemm && transpose) call.algorithm = term.algorithm;
    call.adds_bias = added.bias != none;
    if (call.adds_bias && (call.routine != ir::Blas::gemm || is_split ||
                           call.m != root().shape[1] || call.n != root().shape[0]))
      return false;

    runtime::GemmStep step = step_of(call, *a, *b, product.scale, added);
    if (is_split)
      step.split = {split_factor_of(term, transpose ? 1 : 0),
                    split_factor_of(term, transpose ? 0 : 1)};
    root().rules = term.rules;
    if (!a->layout.is_row_major() || !b->layout.is_row_major())
      root().rules.emplace_back("fold-view");
    replace_root(std::move(step));
    return true;
  }

  ir::Arithmetic arithmetic_of(const Term& product) {
    if (root().type == DType::float16) return ir::Arithmetic::float16;
    if (root().type == DType::bfloat16) return ir::Arithmetic::bfloat16;
    return product.marks.precision == Precision::tf32 && target_.has_tensor_cores
               ? ir::Arithmetic::tf32
               : ir::Arithmetic::plain;
  }

  /// Until the step is assembled, its C names what it starts from, if it accumulates.
  runtime::GemmStep step_of(const ir::Gemm& call, const Operand& a, const Operand& b,
                            const Coefficient& scale, const Addend& added) const {
    const auto address = [&](const Operand& x) {
      return runtime::Address{x.value.term, x.layout.offset * size_of(call.factor_type())};
    };
    return {call,
            address(a),
            address(b),
            {added.c ? added.c->term : root_},
            scale * a.value.scale * b.value.scale,
            added.c ? added.c->scale : Coefficient{},
            added.c.has_value(),
            {added.bias},
            a.value.scale * b.value.scale};
  }

  void replace_root(runtime::GemmStep step) {
    Term& term = root();
    if (!step.alpha.is_one()) term.rules.emplace_back("fold-alpha");
    if (step.accumulates) term.rules.emplace_back("fold-beta");
    if (step.call.adds_bias) term.rules.emplace_back("fold-bias");
    if (is_half(term.type)) term.rules.emplace_back("fold-cast");
    if (term.destination != none) term.rules.emplace_back("fold-store");
    if (step.call.algorithm != ir::Algorithm{}) term.rules.emplace_back("tuned-algorithm");
    if (step.split) term.rules.emplace_back("split-bf16");

    std::vector<int> operands;
    step.visit_addresses([&](runtime::Address address) {
      if (address.buffer != root_) operands.push_back(address.buffer);
    });
    for (const int operand : operands)
      if (program_[operand].is_fusible()) program_[operand].cut = "a matrix product reads it";
    term.form = Form::product;
    term.gemm = std::move(step);
    program_.set_operands(root_, std::move(operands));
  }

  Program& program_;
  int root_;
  const runtime::Target& target_;
};

} // namespace

void fold_products(Program& program, const runtime::Target& target) {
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
    if (near_product[id] && term.is_live() && is_inexact(term.type) &&
        (term.form == Form::product || term.form == Form::apply))
      Folder(program, id, target).run();
  }
}

} // namespace afx::jit
