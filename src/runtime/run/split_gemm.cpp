#include "runtime/run/split_gemm.hpp"

#include "support/number.hpp"

#include <algorithm>

namespace afx::runtime {
namespace {

using ir::Transpose;

/// The products of parts that reach float's precision, but for the leading one; the least first.
constexpr std::array<std::array<int, 2>, 5> corrections{{{0, 2}, {2, 0}, {1, 1}, {0, 1}, {1, 0}}};

} // namespace

bool can_split(Magnitudes a, Magnitudes b, int64_t inner) {
  const auto is_in_range = [](double least, double greatest) {
    return least >= 0x1p-103 && greatest < 0x1p127;
  };
  return is_in_range(a.least, a.greatest) && is_in_range(b.least, b.greatest) &&
         is_in_range(double{a.least} * b.least,
                     static_cast<double>(inner) * a.greatest * b.greatest);
}

void multiply_in_parts(Library& library, const ir::Gemm& call, GemmArguments whole, const Parts& a,
                       const Parts& b) {
  const auto add = [&](ir::Gemm piece, int terms, const std::byte* left, const std::byte* right) {
    piece.k = terms;
    library.gemm(piece, {whole.alpha, whole.beta, left, right, whole.c});
    whole.beta = cast_number(1, call.type);
  };
  const int k = call.k / split_granule * split_granule;
  ir::Gemm of_parts = call;
  of_parts.arithmetic = ir::Arithmetic::parts;
  of_parts.a = {Transpose::plain, k};
  of_parts.b = {Transpose::none, k};

  for (const auto& [i, j] : corrections) add(of_parts, k, a[i], b[j]);
  // Tensor cores truncate as they add, so the leading product leaves them before its error passes
  // that of a float sum, which grows with k.
  const int longest_sum = std::clamp(k / 1152 * 64, 192, 512);
  for (int64_t first = 0; first < k; first += longest_sum) {
    const int64_t bytes = first * size_of(DType::bfloat16);
    add(of_parts, std::min(longest_sum, static_cast<int>(k - first)), a[0] + bytes, b[0] + bytes);
  }
  if (k == call.k) return;
  const int64_t bytes = int64_t{k} * size_of(call.type);
  add(call, call.k - k, whole.a + bytes * (call.a.op == Transpose::none ? call.a.leading : 1),
      whole.b + bytes * (call.b.op == Transpose::none ? 1 : call.b.leading));
}

} // namespace afx::runtime
