// Batches of small matrices, each of which one thread factors in a generated kernel.

#include "lower/linalg/problems.hpp"
#include "lower/linalg/system.hpp"

namespace afx::lower {
namespace {

using ir::MatrixRoutine;

/// Fewer do not pay for compiling a kernel for their sides.
constexpr int64_t least_matrices = 64;

std::optional<MatrixRoutine> routine_for(const composite::Factorize& call) {
  using enum composite::Factorize::Problem;
  if (call.choices.qr != QrRoute::automatic || call.choices.svd != SvdRoute::automatic)
    return std::nullopt;
  switch (call.problem) {
  case solve: return MatrixRoutine::solve;
  case inverse: return MatrixRoutine::inverse;
  case determinant: return MatrixRoutine::determinant;
  case log_determinant: return MatrixRoutine::log_determinant;
  case cholesky: return MatrixRoutine::cholesky;
  case qr: return MatrixRoutine::qr;
  case eigh: return call.vectors ? MatrixRoutine::eigh : MatrixRoutine::eigvalsh;
  case svd: return call.vectors ? MatrixRoutine::svd : MatrixRoutine::svdvals;
  default: return std::nullopt;
  }
}

const char* failure_of(MatrixRoutine routine) {
  if (routine == MatrixRoutine::solve || routine == MatrixRoutine::inverse) return singular;
  return routine == MatrixRoutine::cholesky ? not_definite : no_convergence;
}

bool is_small(const Value& x) {
  return !x->is_split && x->size() > 0 &&
         std::max(rows_of(x->shape), columns_of(x->shape)) <= ir::MatrixCall::longest_side;
}

std::uint8_t side(int64_t extent) { return static_cast<std::uint8_t>(extent); }

} // namespace

std::optional<Outcome> try_in_registers(Factorization& f, Value a, Value b) {
  const std::optional<MatrixRoutine> routine = routine_for(f.call());
  if (!routine || f.batch().elements() < least_matrices || !is_small(a)) return std::nullopt;
  const bool solves = routine == MatrixRoutine::solve;
  const bool is_vector = solves && b->shape.ndim() == 1;
  if (is_vector) b = with_axis(std::move(b), 1);
  if (solves && (!is_small(b) || broadcast(f.batch(), batch_of(b->shape)) != f.batch()))
    return std::nullopt;
  // If A^T = U S V^H, then A = (V^H)^T S U^T.
  const bool is_flipped =
      f.call().problem == composite::Factorize::Problem::svd && f.rows() < f.columns();
  if (is_flipped) a = flipped(std::move(a));

  const ir::MatrixCall call{*routine, side(rows_of(a->shape)), side(columns_of(a->shape)),
                            side(solves ? columns_of(b->shape) : 0)};
  Inputs inputs{cast(std::move(a), f.type())};
  if (solves) inputs.push_back(with_batch(cast(std::move(b), f.type()), f.batch()));
  std::vector<Value> results = graph::factor({call}, std::move(inputs));
  const Value status = std::move(results.back());
  results.pop_back();
  f.require_success(results, status, failure_of(*routine));
  if (is_vector) results[0] = graph::reshape(results[0], joined(f.batch(), f.rows()));
  if (is_flipped && f.call().vectors)
    results = {flipped(results[2]), results[1], flipped(results[0])};
  return f.finish(std::move(results));
}

} // namespace afx::lower
