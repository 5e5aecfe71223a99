// The public factorizations, systems and functions of matrices: their checks, and the types and
// shapes of their results. Their routes are in src/lower/linalg.

#include "graph/composite.hpp"
#include "graph/inherit.hpp"
#include "ops/compose.hpp"
#include "support/text.hpp"

#include <afx/linalg/product.hpp>
#include <afx/ops/make.hpp>
#include <afx/ops/random.hpp>
#include <afx/ops/view.hpp>

namespace afx {
namespace {

using composite::Factorize;
using detail::Choices;
using detail::Outcome;
using detail::Value;
using Problem = Factorize::Problem;

/// One public call on a matrix, or on a batch of them.
class Matrices {
public:
  enum class Needs : std::uint8_t { matrix, square };

  /// `other` is the type of a right-hand side.
  Matrices(const char* name, Problem problem, Value a, Needs needs,
           const Choices& choices = Choices(), DType other = DType::boolean)
      : call{name, problem, detail::solver_type(promote(a->type, other)), choices}, shape(a->shape),
        batch(batch_of(shape)), inputs_{std::move(a)} {
    if (shape.ndim() < 2) fail<ShapeError>("{}: shape {} is not a matrix", name, text(shape));
    if (needs == Needs::square && rows() != columns())
      fail<ShapeError>("{}: shape {} is not square", name, text(shape));
    if (choices.cutoff && !(*choices.cutoff >= 0))
      fail<ValueError>("{}: the threshold {} is not a number from 0 up", name, *choices.cutoff);
  }

  int64_t rows() const { return rows_of(shape); }
  int64_t columns() const { return columns_of(shape); }
  int64_t rank() const { return std::min(rows(), columns()); }
  DType real() const { return real_type(call.type); }

  void takes(Value operand) {
    graph::require_same_device(call.name, inputs_[0]->device, operand->device);
    inputs_.push_back(std::move(operand));
  }

  /// Adds a result that has this shape for each matrix.
  Matrices& gives(const Shape& each, std::optional<DType> type = {}) {
    results_.push_back({type.value_or(call.type), joined(batch, each)});
    return *this;
  }

  /// Takes right-hand sides, and gives their solutions.
  Matrices& solves(Value b) {
    const Shape given = b->shape;
    takes(std::move(b));
    const auto common = broadcast(batch, batch_of(given));
    if (given.ndim() == 0 || given[std::max(given.ndim() - 2, 0)] != rows() || !common)
      fail<ShapeError>("{}: shapes {} and {} do not make a system", call.name, text(shape),
                       text(given));
    batch = *common;
    return gives(given.ndim() == 1 ? Shape(columns()) : Shape(columns(), columns_of(given)));
  }

  Outcome record() {
    if (call.choices.reports) gives({}, DType::int32);
    for (const graph::ArrayType& result : results_) require_valid(call.name, result.shape);
    return graph::record(call, std::move(inputs_), results_);
  }

  Factorize call;
  const Shape shape;
  Shape batch;

private:
  graph::Inputs inputs_;
  std::vector<graph::ArrayType> results_;
};

using Needs = Matrices::Needs;

} // namespace

Outcome detail::lu_factors(Value a, const Choices& choices) {
  Matrices m("lu", Problem::lu, std::move(a), Needs::matrix, choices);
  return m.gives({m.rows(), m.rows()})
      .gives({m.rows(), m.rank()})
      .gives({m.rank(), m.columns()})
      .record();
}

Outcome detail::packed_lu_factors(Value a, const Choices& choices) {
  Matrices m("lu_factor", Problem::packed_lu, std::move(a), Needs::matrix, choices);
  return m.gives({m.rows(), m.columns()}).gives(m.rank(), DType::int32).record();
}

Outcome detail::cholesky_factor(Value a, const Choices& choices) {
  Matrices m("cholesky", Problem::cholesky, std::move(a), Needs::square, choices);
  return m.gives({m.rows(), m.rows()}).record();
}

Outcome detail::qr_factors(Value a, const Choices& choices) {
  Matrices m("qr", Problem::qr, std::move(a), Needs::matrix, choices);
  return m.gives({m.rows(), m.rank()}).gives({m.rank(), m.columns()}).record();
}

Outcome detail::svd_factors(Value a, bool vectors, const Choices& choices) {
  Matrices m(vectors ? "svd" : "svdvals", Problem::svd, std::move(a), Needs::matrix, choices);
  m.call.vectors = vectors;
  if (!vectors) return m.gives(m.rank(), m.real()).record();
  return m.gives({m.rows(), m.rank()})
      .gives(m.rank(), m.real())
      .gives({m.rank(), m.columns()})
      .record();
}

Outcome detail::sketched_svd_factors(Value a, int64_t rank, Sketch sketch, Stream stream) {
  const ScopedOptions beside_a({.device = a->device});
  Matrices m("randomized_svd", Problem::sketched_svd, std::move(a), Needs::matrix);
  if (rank < 0 || rank > m.rank())
    fail<ValueError>("randomized_svd: shape {} has no {} singular values", text(m.shape), rank);
  if (sketch.oversampling < 0 || sketch.iterations < 0)
    fail<ValueError>("randomized_svd: oversampling {} and iterations {} must not be negative",
                     sketch.oversampling, sketch.iterations);
  m.call.rank = rank;
  m.call.iterations = sketch.iterations;
  m.takes(normal(m.call.type, {m.columns(), rank + std::min(sketch.oversampling, m.rank() - rank)},
                 stream));
  return m.gives({m.rows(), rank}).gives(rank, m.real()).gives({rank, m.columns()}).record();
}

Outcome detail::eigh_factors(Value a, bool vectors, const Choices& choices) {
  Matrices m(vectors ? "eigh" : "eigvalsh", Problem::eigh, std::move(a), Needs::square, choices);
  m.call.vectors = vectors;
  m.gives(m.rows(), m.real());
  return (vectors ? m.gives({m.rows(), m.rows()}) : m).record();
}

Outcome detail::eig_factors(Value a, bool vectors, const Choices& choices) {
  Matrices m(vectors ? "eig" : "eigvals", Problem::eig, std::move(a), Needs::square, choices);
  const DType complex = complex_type(m.call.type);
  m.call.vectors = vectors;
  m.gives(m.rows(), complex);
  return (vectors ? m.gives({m.rows(), m.rows()}, complex) : m).record();
}

Outcome detail::solution(Value a, Value b, const Choices& choices) {
  Matrices m("solve", Problem::solve, std::move(a), Needs::square, choices, b->type);
  return m.solves(std::move(b)).record();
}

Outcome detail::solution_from_lu(Value packed, const Value& pivots, Value b,
                                 const Choices& choices) {
  Matrices m("lu_solve", Problem::lu_solve, std::move(packed), Needs::square, choices, b->type);
  m.takes(pivots);
  if (pivots->shape != joined(m.batch, m.rows()))
    fail<ShapeError>("lu_solve: factors of shape {} have no pivots of shape {}", text(m.shape),
                     text(pivots->shape));
  return m.solves(std::move(b)).record();
}

Outcome detail::solution_from_cholesky(Value lower, Value b, const Choices& choices) {
  Matrices m("cho_solve", Problem::cholesky_solve, std::move(lower), Needs::square, choices,
             b->type);
  return m.solves(std::move(b)).record();
}

Outcome detail::triangular_solution(Value a, Value b, Triangle triangle, const Choices& choices) {
  Matrices m("solve_triangular", Problem::triangular_solve, std::move(a), Needs::square, choices,
             b->type);
  m.call.triangle = triangle;
  return m.solves(std::move(b)).record();
}

Outcome detail::least_squares_solution(Value a, Value b, const Choices& choices) {
  Matrices m("lstsq", Problem::least_squares, std::move(a), Needs::matrix, choices, b->type);
  return m.solves(std::move(b)).record();
}

Outcome detail::inverse(Value a, const Choices& choices) {
  Matrices m("inv", Problem::inverse, std::move(a), Needs::square, choices);
  return m.gives({m.rows(), m.rows()}).record();
}

Outcome detail::pseudo_inverse(Value a, const Choices& choices) {
  Matrices m("pinv", Problem::pseudo_inverse, std::move(a), Needs::matrix, choices);
  return m.gives({m.columns(), m.rows()}).record();
}

Value detail::exponential_of_matrix(Value a) {
  Matrices m("expm", Problem::exponential, std::move(a), Needs::square);
  return m.gives({m.rows(), m.rows()}).record()[0];
}

Outcome detail::determinant(Value a, const Choices& choices) {
  return Matrices("det", Problem::determinant, std::move(a), Needs::square, choices)
      .gives({})
      .record();
}

Outcome detail::log_determinant(Value a, const Choices& choices) {
  Matrices m("slogdet", Problem::log_determinant, std::move(a), Needs::square, choices);
  return m.gives({}).gives({}, m.real()).record();
}

Value detail::rank_of_matrix(Value a, std::optional<double> tolerance) {
  Matrices m("matrix_rank", Problem::rank, std::move(a), Needs::matrix,
             tolerance ? Choices(*tolerance) : Choices());
  return m.gives({}, DType::int64).record()[0];
}

Value detail::norm_of_matrix(Value a, Norm norm) {
  Matrices m("matrix_norm", Problem::norm, std::move(a), Needs::matrix);
  m.call.norm = norm;
  return m.gives({}, m.real()).record()[0];
}

Value detail::condition_number(Value a, Norm norm) {
  Matrices m("cond", Problem::condition, std::move(a),
             norm == Norm::two ? Needs::matrix : Needs::square);
  if (m.rank() == 0) fail<ShapeError>("cond: shape {} has no elements", text(m.shape));
  m.call.norm = norm;
  return m.gives({}, m.real()).record()[0];
}

Value detail::power_of_matrix(Value a, int64_t exponent) {
  Matrices m("matrix_power", Problem::inverse, a, Needs::square);
  const DType type = a->type;
  if (exponent == 0)
    return graph::inheriting(broadcasted(identity(type, m.rows(), m.rows(), a->device), m.shape),
                             {a});
  if (exponent < 0 && !is_inexact(type))
    fail<ValueError>("matrix_power: {} matrices have no power {}; cast them to double", text(type),
                     exponent);
  const ScopedOptions in_full_precision({.precision = Precision::full});
  a = exponent < 0 ? m.gives({m.rows(), m.rows()}).record()[0] : ops::widened(std::move(a));

  Value result;
  const auto magnitude = static_cast<std::uint64_t>(exponent);
  for (std::uint64_t bits = exponent < 0 ? -magnitude : magnitude; bits != 0; bits /= 2) {
    if (bits % 2 == 1) result = result.get() == nullptr ? a : product(result, a);
    if (bits > 1) a = product(a, a);
  }
  return graph::sealed(graph::cast(std::move(result), type));
}

} // namespace afx
