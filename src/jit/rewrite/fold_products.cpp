#include "jit/rewrite/fold_products.hpp"

#include "jit/rewrite/blas_form.hpp"
#include "jit/rewrite/scaled.hpp"
#include "jit/rewrite/split_factor.hpp"

#include <algorithm>
#include <utility>

namespace afx::jit {
namespace {

/// A matrix as BLAS reads it.
struct BlasFactor {
  Scaled value;
  SymLayout layout;
  MatrixOperand form;
};

/// What is added to a product.
struct Addend {
  std::optional<Scaled> c;
  int bias = none;
};

/// Shows `visit` each form of a value, from the outside in, for as long as it returns true. Each is
/// a term that holds the elements as they would lie in its memory.
///
/// It goes further than peel(): through a reshape, and from a float to `type` if that is the half
/// type which the float came from.
template <class Visit>
void for_each_form(const Program& program, Scaled start, DType type, bool may_scale, Visit visit) {
  bool is_flat = false;
  for (std::optional x = std::move(start); x;) {
    const Term& term = program[x->term];
    if (is_flat && (term.is<prim::View>() || !term.layout().is_row_major())) return;
    if (!visit(*x)) return;
    if (term.is_flat_view()) {
      is_flat = true;
      x->at = term.as<prim::View>()->map.after(x->at);
      x->term = term.operands[0];
    } else if (term.type != type && term.applies(Op::cast) &&
               program[term.operands[0]].type == type &&
               program[term.operands[0]].shape == term.shape) {
      x->term = term.operands[0];
    } else {
      x = peel(program, std::move(*x), may_scale && !is_half(term.type));
    }
  }
}

/// Tries to make one term a Gemm. Its value is that of `root`, unless it is an Update: then `root`
/// is what it writes.
class Folder {
public:
  Folder(Program& program, int id, const Target& target)
      : program_(program), target_(target), id_(id), base_(program[id].base()),
        root_(base_ == none ? id : program[id].operands[1]) {}

  void run() {
    if (base_ != none && !program_.is_private(root_)) return;
    const Scaled whole{root_, IndexMap::identity(root().shape)};
    if (is_half(root().type)) return fold_cast();
    const Scaled core = innermost(program_, whole);
    const Term& term = program_[core.term];
    if (term.is<prim::Product>()) fold(core);
    else if (is_sum(term) && term.marks.reassociate && !core.conjugated) fold_sum(core);
  }

private:
  const Term& root() const { return program_[root_]; }

  bool is_stored_anyway() const {
    return root().is_kept() || std::ranges::any_of(root().users, [&](int user) {
             return program_[user].is<prim::Gemm>();
           });
  }

  /// Where the elements of the root go.
  SymLayout destination() const {
    const SymLayout whole = program_[id_].layout();
    return base_ == none ? whole
                         : program_[id_].as<prim::Update>()->region.applied_to(whole, root().shape);
  }

  void fold_cast() {
    if (!target_.has_tensor_cores || !root().applies(Op::cast)) return;
    const int wide = root().operands[0];
    if (!program_.is_private(wide) || program_[wide].type != DType::float32 ||
        program_[wide].shape != root().shape)
      return;
    const Scaled core = innermost(program_, {wide, IndexMap::identity(root().shape)});
    if (!program_[core.term].is<prim::Product>()) return;
    // Tiles of a half type must span the inner axis, or the sum would be rounded between them.
    const SymInt inner = columns_of(program_[program_[core.term].operands[0]].shape);
    if (!target_.is_stepwise() || inner <= target_.chunk_bytes / 512) fold(core);
  }

  void fold_sum(const Scaled& sum) {
    const Term& term = program_[sum.term];
    // A scalar is not distributed, since the scaled terms might overflow where their sum does not.
    if (term.shape != root().shape || sum.at != IndexMap::identity(term.shape) ||
        !sum.scale.factors.empty())
      return;

    std::array sides{sum, sum};
    for (const int side : {0, 1}) sides[side].term = term.operands[side];
    if (term.applies(Op::subtract)) sides[1].scale.negated = !sum.scale.negated;
    for (const int side : {1, 0}) {
      if (!program_.is_private(sides[side].term) || program_[sides[side].term].shape != term.shape)
        continue;
      const Scaled product = innermost(program_, sides[side]);
      if (!program_[product.term].is<prim::Product>() || !program_[product.term].marks.reassociate)
        continue;
      const Scaled& other = sides[1 - side];
      if (program_[other.term].shape != term.shape) {
        if (is_bias(other) && fold(product, {.c = {}, .bias = other.term})) return;
      } else if (const auto c = base_ == none ? addend(other) : old_region(other);
                 c && fold(product, {c})) {
        return;
      }
    }
  }

  /// Whether an epilogue can add this to each row, and so save a kernel.
  bool is_bias(const Scaled& x) const {
    const Term& term = program_[x.term];
    return target_.is_gpu && is_stored_anyway() && base_ == none && root().shape.ndim() == 2 &&
           !is_complex(term.type) && x.scale.is_one() && term.is<prim::Input>() &&
           term.layout().is_row_major() && term.size() == root().shape[1] &&
           squeezed(term.shape).ndim() == 1 && columns_of(term.shape) == term.size() &&
           term.as<prim::Input>()->memory.alignment == 16;
  }

  /// C and beta, if accumulating is no worse than a kernel after the product.
  std::optional<Scaled> addend(Scaled x) const {
    bool is_free = program_.is_private(x.term);
    for (auto next = peel(program_, x);
         next && next->at == x.at && !next->conjugated && !program_[x.term].is_kept() &&
         program_[next->term].shape == root().shape;
         next = peel(program_, x)) {
      x = std::move(*next);
      is_free = is_free && program_.is_private(x.term);
    }
    const Term& term = program_[x.term];
    const auto* input = term.as<prim::Input>();
    is_free = is_free && (input != nullptr ? input->memory.is_donatable && !term.is_reachable
                                           : term.is<prim::Product>());
    return term.layout().is_row_major() && (is_free || is_stored_anyway()) ? std::optional(x)
                                                                           : std::nullopt;
  }

  /// Likewise for an Update, which can accumulate only into the part that it replaces.
  std::optional<Scaled> old_region(const Scaled& start) const {
    std::optional<Scaled> found;
    for_each_form(program_, start, root().type, true, [&](const Scaled& x) {
      if (x.term == base_ && !x.conjugated &&
          x.at.applied_to(program_[base_].layout(), root().shape) == destination())
        found = x;
      return x.term != base_;
    });
    return found;
  }

  /// The innermost form of a factor that BLAS can read, in the type of the root.
  std::optional<BlasFactor> factor(int term, bool conjugated, bool transpose,
                                   bool may_scale) const {
    const SymShape shape = program_[term].shape;
    std::optional<BlasFactor> best;
    for_each_form(program_, {term, IndexMap::identity(shape), {}, conjugated}, root().type,
                  may_scale, [&](const Scaled& x) {
                    const Term& source = program_[x.term];
                    if (source.type != root().type) return true;
                    const bool in_memory = !program_.is_fusible(x.term) || source.is_kept() ||
                                           source.traits().barrier != nullptr;
                    const SymLayout layout = x.at.applied_to(source.layout(), shape);
                    const auto form =
                        as_blas_operand(transpose ? transposed(layout) : layout, x.conjugated);
                    const bool is_readable =
                        form && (in_memory || source.size() <= shape.elements()) &&
                        !(x.term == base_ && layout.may_overlap(destination()));
                    if (is_readable) best = {x, layout, *form};
                    return !(in_memory && is_readable);
                  });
    return best;
  }

  /// Where each element of the m by n product must go for the root to hold `product`.
  std::optional<SymLayout> output_layout(const Scaled& product, const SymShape& shape) const {
    const SymLayout seen = product.at.applied_to(program_[product.term].layout(), root().shape);
    if (root().size() != shape.elements() || seen.offset != 0) return std::nullopt;
    if (seen.is_row_major()) return destination().reshaped(shape);
    if (seen == transposed(SymLayout::row_major(shape))) return transposed(destination());
    return std::nullopt;
  }

  bool fold(const Scaled& product, const Addend& added = {}) {
    const Term& term = program_[product.term];
    const prim::Product attributes = *term.as<prim::Product>();
    if (!product.scale.is_one() && !term.marks.reassociate) return false;
    std::array factors{term.operands[0], term.operands[1]};
    SymShape shape = program_[factors[0]].shape;
    const SymInt inner =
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
    const bool is_split = attributes.bf16_parts && !is_half(root().type);
    const bool may_scale =
        term.marks.reassociate && !is_split && has_alpha && may_move_scalars(program_);
    auto a = factor(factors[0], product.conjugated, transpose, may_scale);
    auto b = factor(factors[1], product.conjugated, transpose, may_scale);
    if (!written || written->op != ir::Transpose::none || !a || !b) return false;

    GemmCall call{term.type,
                  rows_of(output->shape),
                  columns_of(output->shape),
                  inner,
                  a->form,
                  b->form,
                  *written,
                  shape.ndim() == 3 ? shape[0] : 1};
    if (!is_half(root().type) && prefer_matvec(call)) std::swap(a, b);
    if (attributes.is_triangle && program_.are_aliases(a->value.term, b->value.term) &&
        a->layout.offset == b->layout.offset)
      prefer_triangle(call);
    if (call.routine == ir::Blas::gemm) call.arithmetic = arithmetic_of(term);
    if (call.routine == ir::Blas::gemm && transpose) call.algorithm = attributes.algorithm;
    call.adds_bias = added.bias != none;
    if (call.adds_bias && (call.routine != ir::Blas::gemm || is_split ||
                           call.m != root().shape[1] || call.n != root().shape[0]))
      return false;

    std::vector<int> operands;
    const auto add_operand = [&](int operand) {
      if (operand == none) return none;
      operands.push_back(operand);
      return count_of(operands) - 1;
    };
    const ir::Coefficient moved = a->value.scale * b->value.scale;
    prim::Gemm gemm{call,
                    {product.scale * moved, added.c ? added.c->scale : ir::Coefficient(), moved},
                    {{{add_operand(a->value.term), a->layout.offset},
                      {add_operand(b->value.term), b->layout.offset},
                      {add_operand(added.c ? added.c->term : base_), output->offset}}},
                    added.c.has_value(),
                    base_ != none,
                    add_operand(added.bias)};
    if (is_split) {
      const auto parts_of = [&](int side) {
        return (*attributes.bf16_parts)[side].map(
            [&](int position) { return add_operand(term.operands[position]); });
      };
      gemm.bf16_parts = {parts_of(transpose ? 1 : 0), parts_of(transpose ? 0 : 1)};
    }
    program_[id_].rules =
        rules_for(gemm, term.rules, !a->layout.is_row_major() || !b->layout.is_row_major());
    program_[id_].primitive = std::move(gemm);
    program_.set_operands(id_, std::move(operands));
    return true;
  }

  ir::Arithmetic arithmetic_of(const Term& product) const {
    if (root().type == DType::float16) return ir::Arithmetic::float16;
    if (root().type == DType::bfloat16) return ir::Arithmetic::bfloat16;
    return product.marks.precision == Precision::tf32 && target_.has_tensor_cores
               ? ir::Arithmetic::tf32
               : ir::Arithmetic::plain;
  }

  std::vector<std::string_view>
  rules_for(const prim::Gemm& gemm, std::vector<std::string_view> rules, bool reads_view) const {
    if (reads_view) rules.emplace_back("fold-view");
    if (!gemm.scalars.alpha.is_one()) rules.emplace_back("fold-alpha");
    if (gemm.accumulates) rules.emplace_back("fold-beta");
    if (gemm.call.adds_bias) rules.emplace_back("fold-bias");
    if (is_half(root().type)) rules.emplace_back("fold-cast");
    if (gemm.is_update) rules.emplace_back("fold-store");
    if (gemm.call.algorithm != ir::Algorithm{}) rules.emplace_back("tuned-algorithm");
    if (gemm.bf16_parts) rules.emplace_back("split-bf16");
    return rules;
  }

  Program& program_;
  const Target& target_;
  int id_;
  int base_;
  int root_;
};

} // namespace

void fold_products(Program& program, const Target& target) {
  std::vector<bool> near_product(program.size());
  for (int id = 0; id < program.size(); ++id)
    near_product[id] = program[id].is<prim::Product>() ||
                       std::ranges::any_of(program[id].operands, [&](int operand) {
                         return near_product[operand] && program[operand].uses() == 1;
                       });
  // Consumers come first, so that each product takes in as much as it can.
  for (int id = program.size() - 1; id >= 0; --id) {
    const Term& term = program[id];
    const bool may_fold = term.is<prim::Product>() || term.is<prim::Apply>() ||
                          term.is<prim::Update>() || (term.is<prim::View>() && term.is_kept());
    if (near_product[id] && may_fold && term.is_live() && is_inexact(term.type))
      Folder(program, id, target).run();
  }
}

} // namespace afx::jit
