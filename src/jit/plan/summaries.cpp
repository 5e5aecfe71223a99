#include "jit/plan/summaries.hpp"

#include "support/text.hpp"

namespace afx::jit {
namespace {

std::string batch_text(int64_t batch) { return batch == 1 ? "" : fmt::format(", {} times", batch); }

} // namespace

std::string summary_of(const ir::Gemm& call) {
  const bool is_half_done = call.routine >= ir::Blas::syrk;
  const double operations = (is_complex(call.type) ? 8.0 : 2.0) * call.batch * call.m * call.n *
                            call.k / (is_half_done ? 2 : 1);
  const auto bytes = [&](int64_t elements) {
    return bytes_text(elements * call.batch * size_of(call.factor_type()) / (is_half_done ? 2 : 1));
  };
  std::string flags{static_cast<char>(call.a.op)};
  if (call.routine == ir::Blas::gemm) flags += static_cast<char>(call.b.op);
  return fmt::format("{} {}, {}{}, m={} n={} k={}{}: reads {}, writes {}, {:.3g} operations",
                     name_of(call.routine), flags, text(call.factor_type()),
                     call.arithmetic == ir::Arithmetic::tf32 ? " in TF32" : "", call.m, call.n,
                     call.k, batch_text(call.batch), bytes((int64_t{call.m} + call.n) * call.k),
                     bytes(int64_t{call.m} * call.n), operations);
}

std::string summary_of(const ir::Solver& call) {
  return fmt::format("{}{}, {}, m={} n={}{}{}", name_of(call.routine),
                     call.vectors ? "" : " without vectors", text(call.type), call.m, call.n,
                     batch_text(call.batch), call.at_once > 1 ? ", batched" : "");
}

std::string summary_of(const ir::Transform& call, const Shape& result) {
  return std::visit(
      Overloaded{[](const ir::Fft& fft) {
                   return fmt::format("{}{}fft, {}, lengths {}{}", fft.is_inverse ? "i" : "",
                                      fft.is_real ? "r" : "", text(fft.precision),
                                      text(fft.signal()), batch_text(fft.batch));
                 },
                 [](const ir::SparseProduct& x) {
                   return fmt::format("{} {}, {}, m={} n={} k={}: {} entries",
                                      x.width == 1 ? "spmv" : "spmm", static_cast<char>(x.op),
                                      text(x.type), x.height(), x.width, x.inner(), x.entries);
                 },
                 [&](const ir::Collective& x) {
                   constexpr std::array names{"all_reduce", "all_gather", "broadcast"};
                   return fmt::format("{} of {} {}", names[static_cast<std::size_t>(x.kind)],
                                      text(x.type), text(result));
                 }},
      call);
}

} // namespace afx::jit
