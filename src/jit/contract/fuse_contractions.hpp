#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// What follows the products that a pass is for. Sums and further products of a product have their
/// turn only after route_products(), which may find that the product is not needed at all.
enum class Regions : std::uint8_t { nonlinear, linear };

/// fused-product    f(A * B), where A * B is larger than A and B  ->  contraction kernels
///
/// f is any elementwise work that ends in reductions, in further products or in arrays to store.
/// Each of these ends computes its tiles of the product itself, and those that run along the same
/// rows share a kernel. The cost model decides between that and storing the product.
///
///   running-maximum  folds of exp(x - max(x)) share the sweep that finds the maximum
///   skip-tiles       tiles that a mask hides wholly are left out, if that changes no result
///
/// The program may still hold a product that was never stored, and may compare it with its own
/// maximum later. So once a product has been tiled it always is, and has the same bits each time.
void fuse_contractions(Program& program, const Trace& trace, const Target& target, Regions wanted);

/// Makes one kernel of a product and of the elementwise work before and after it, in these tiles.
/// Returns the kernel's term, or none.
int try_generate_product(Program& program, int product, ir::ProductTile tile, const Target& target);

} // namespace afx::jit
