#include "jit/rewrite/regrouping.hpp"

#include "jit/rewrite/chain_order.hpp"

namespace afx::jit {
namespace {

// Costs are counted in the multiplications of a large product.
constexpr int cost_of_gpu_wait = 1 << 26;
constexpr int cost_of_copy = 32; ///< Of one element.
/// In elements. Copying fewer costs no more than starting the kernel of a check.
constexpr int cost_of_kernel = 4096;

SymInt elements_of(const Factor& x) { return x.rows * x.columns; }

/// Takes the scalars off those factors that BLAS could otherwise read only from a scaled copy.
/// Returns the work that this saves, or nothing if there are none.
std::optional<SymInt> move_scalars(const Program& program, Chain& chain, const Target& target) {
  if (may_move_scalars(program) &&
      takes_alpha(target, chain.factors.front().rows, chain.factors.front().columns,
                  chain.factors.back().columns))
    return std::nullopt;
  std::optional<SymInt> copied;
  for (int i = 0; i < count_of(chain.factors); ++i) {
    Factor& x = chain.factors[i];
    if (x.kind != Factor::Kind::dense) continue;
    const Scaled source = source_of(program, x);
    if (source.scale.factors.empty()) continue;
    x = {source.term, source.at, x.rows, x.columns, source.conjugated};
    chain.scales[{i, i}] = source.scale;
    copied = copied.value_or(0) + elements_of(x);
  }
  if (!copied) return std::nullopt;

  const Factor& a = chain.factors.front();
  const Factor& b = chain.factors.back();
  // A kernel that multiplies by a vector scales as it reads.
  if (a.rows == 1 || b.columns == 1 || chain.part != Chain::Part::whole) return 0;
  const SymInt results = a.rows * b.columns;
  const bool is_gram = chain.factors.size() == 2 && suits_gram(a, b, chain.precision, target) &&
                       are_one_matrix(program, a, b.transposed());
  return max(*copied - results - cost_of_kernel, 0) * cost_of_copy +
         (is_gram ? results * a.columns / 2 : 0);
}

/// Whether a sum would be made before the division or the scaling that keeps it in range.
bool scales_after_summing(Chain& chain) {
  return chain.divisor != 1 ||
         (chain.part == Chain::Part::trace && !chain.scales[chain.all()].factors.empty());
}

} // namespace

std::optional<Regrouping> regroup(const Program& program, Chain chain, const Target& target,
                                  bool may_check) {
  Regrouping bold{chain, cheapest_order(chain), true};
  SymInt saving = multiplications_in(chain, chain.written) - multiplications_in(chain, bold.order);
  const std::optional<SymInt> by_scalars = move_scalars(program, bold.chain, target);
  bold.moves_scalars = by_scalars.has_value();
  saving += by_scalars.value_or(0);
  for (Factor& x : chain.factors) {
    if (x.kind != Factor::Kind::inverse) continue;
    saving += elements_of(x) * x.rows;
    x.kind = Factor::Kind::dense;
  }

  const bool needs_check = scales_after_summing(chain);
  if (needs_check && chain.part != Chain::Part::whole) // The rest of the product is saved too.
    saving += elements_of(chain.factors.front()) * chain.factors.back().columns;
  if (may_check && saving > (target.is_gpu ? cost_of_gpu_wait : 0)) return bold;
  if (needs_check) return std::nullopt;
  Bracketing written = chain.written;
  return Regrouping{std::move(chain), std::move(written)};
}

bool suits_gram(const Factor& a, const Factor& b, Precision precision, const Target& target) {
  // Half the multiplications must pay for the mirroring, and a triangle must still fill a GPU.
  return a.rows == b.columns && a.rows >= (target.is_gpu ? 512 : 32) && a.columns >= 128 &&
         !(precision == Precision::tf32 && target.has_tensor_cores);
}

} // namespace afx::jit
