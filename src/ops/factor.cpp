// The factorizations, composed from LAPACK-shaped routines and ordinary array operations.
//
// The routines are column-major. A row-major array of shape (n, m) is such an m by n matrix, so
// transposes on the way in fuse into the copy that a routine destroys, and those on the way out are
// views.

#include "graph/checks.hpp"
#include "ops/compose.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/ops/make.hpp>

#include <algorithm>
#include <climits>

namespace afx::detail {
namespace {

using graph::apply;
using ir::Reducer;
using ir::Routine;

Value flipped(Value x) { return transposed(std::move(x), false); }

/// One public call, which gives its name and the shape of its matrix to every error.
class Factorization {
public:
  enum class Needs : std::uint8_t { matrix, square };

  Factorization(const char* name, const Value& a, Needs needs, DType other = DType::boolean)
      : name_(name), shape_(a->shape), type_(solver_type(promote(a->type, other))) {
    if (shape_.ndim() != 2) fail<ShapeError>("{}: shape {} is not a matrix", name, text(shape_));
    if (needs == Needs::square && rows() != columns())
      fail<ShapeError>("{}: shape {} is not square", name, text(shape_));
  }

  int64_t rows() const { return shape_[0]; }
  int64_t columns() const { return shape_[1]; }
  int64_t rank() const { return std::min(rows(), columns()); }
  DType type() const { return type_; }

  /// A column-major copy. The routines promise nothing for infinities and NaN, and some never
  /// return, so they see zeros instead, and the result carries the error.
  Value working_copy(Value a, const char* role = "matrix") const {
    a = graph::cast(flipped(std::move(a)), type_);
    const Value finite = apply(Op::isfinite, {a});
    Value work = apply(Op::where, {finite, a, 0});
    if (a->size() > 0)
      guard({&work, 1}, ops::fold_all(Reducer::max, apply(Op::logical_not, {finite})),
            fmt::format("the {} is not finite: it holds an infinity or NaN", role));
    return work;
  }

  /// Runs a routine. If `failure` is given, a non-zero `info` is an error with that text, whose {}
  /// stands for the number.
  std::vector<Value> run(Routine routine, graph::Inputs inputs, std::vector<jit::ArrayType> others,
                         const char* failure = nullptr) const {
    const Value& first = inputs[0];
    if (std::any_of(inputs.begin(), inputs.end(), [](const Value& x) { return x->size() == 0; })) {
      std::vector results{first};
      for (const auto& [type, shape] : others)
        results.push_back(ops::zeros(type, shape, first->device));
      return results;
    }
    if (std::max(first->shape[0], first->shape[1]) > INT_MAX)
      fail<ShapeError>("{}: shape {} has an extent past 2^31 - 1", name_, text(shape_));

    const ir::Solver call{routine, first->type, static_cast<int>(first->shape[1]),
                          static_cast<int>(first->shape[0]), static_cast<int>(rank())};
    std::vector<Value> results = graph::solver(call, std::move(inputs), std::move(others));
    Value info = std::move(results.back());
    results.pop_back();
    if (failure != nullptr) guard(results, std::move(info), failure);
    return results;
  }

  /// The packed factors and the pivots.
  std::vector<Value> lu(Value a, const char* failure = nullptr) const {
    return run(Routine::getrf, {working_copy(std::move(a))}, {{DType::int32, rank()}}, failure);
  }

  /// `right` is a column-major matrix, and so is the result.
  Value solve(Value a, Value right) const {
    const auto factors = lu(std::move(a), "the matrix is singular: pivot {} is zero");
    return run(Routine::getrs, {std::move(right), factors[0], factors[1]}, {})[0];
  }

private:
  void guard(std::span<const Value> values, Value status, std::string cause) const {
    graph::add_check(values, std::move(status),
                     [name = name_, shape = shape_, cause = std::move(cause)](int64_t code) {
                       fail<LinalgError>("{} of shape {}: {}", name, text(shape),
                                         fmt::format(fmt::runtime(cause), code));
                     });
  }

  const char* name_;
  Shape shape_;
  DType type_;
};

using Needs = Factorization::Needs;

constexpr const char* no_convergence = "the iteration did not converge";

/// The first `count` rows of the upper triangle.
Value upper_part(const Value& packed, int64_t count) {
  return graph::sealed(ops::triangle(ops::narrowed(flipped(packed), 0, 0, count), Op::less_equal));
}

} // namespace

std::array<Value, 3> lu_factors(Value a) {
  const Factorization f("lu", a, Needs::matrix);
  const Device device = a->device;
  const auto factors = f.lu(std::move(a));

  // Swapping the row numbers as the rows were swapped says where each row came from.
  const Value numbers = graph::cast(graph::iota({1, f.rows()}, device), DType::float64);
  const Value origins = f.run(Routine::laswp, {numbers, factors[1]}, {})[0];
  const Value p = apply(Op::equal, {graph::iota({f.rows(), 1}, device), origins});

  const Value distance = ops::diagonal_distance(f.rows(), f.rank(), device);
  return {graph::sealed(graph::cast(p, f.type())),
          graph::sealed(apply(Op::where, {apply(Op::greater, {distance, 0}),
                                          ops::narrowed(flipped(factors[0]), 1, 0, f.rank()),
                                          apply(Op::equal, {distance, 0})})),
          upper_part(factors[0], f.rank())};
}

std::array<Value, 2> qr_factors(Value a) {
  const Factorization f("qr", a, Needs::matrix);
  const auto factors =
      f.run(Routine::geqrf, {f.working_copy(std::move(a))}, {{f.type(), f.rank()}});
  const Value reflectors = graph::copy(ops::narrowed(factors[0], 0, 0, f.rank()));
  return {flipped(f.run(Routine::orgqr, {reflectors, factors[1]}, {})[0]),
          upper_part(factors[0], f.rank())};
}

std::array<Value, 3> svd_factors(Value a) {
  const Factorization f("svd", a, Needs::matrix);
  // gesvd needs a tall matrix. If A^T = U S V^H, then A = (V^H)^T S U^T.
  const bool is_wide = f.rows() < f.columns();
  const int64_t length = std::max(f.rows(), f.columns());
  const auto r =
      f.run(Routine::gesvd, {f.working_copy(is_wide ? flipped(std::move(a)) : std::move(a))},
            {{real_type(f.type()), f.rank()},
             {f.type(), {f.rank(), length}},
             {f.type(), {f.rank(), f.rank()}}},
            no_convergence);
  if (is_wide) return {r[3], r[1], r[2]};
  return {flipped(r[2]), r[1], flipped(r[3])};
}

std::array<Value, 2> eigh_factors(Value a) {
  const Factorization f("eigh", a, Needs::square);
  const auto r = f.run(Routine::syevd, {f.working_copy(std::move(a))},
                       {{real_type(f.type()), f.rows()}}, no_convergence);
  return {r[1], flipped(r[0])};
}

Value cholesky_factor(Value a) {
  const Factorization f("cholesky", a, Needs::square);
  const auto r = f.run(Routine::potrf, {f.working_copy(std::move(a))}, {},
                       "the matrix is not positive definite: pivot {} is not positive");
  return graph::sealed(ops::triangle(flipped(r[0]), Op::greater_equal));
}

Value solution(Value a, Value b) {
  const Factorization f("solve", a, Needs::square, b->type);
  graph::require_same_device("solve", a->device, b->device);
  const Shape shape = b->shape;
  if (shape.ndim() < 1 || shape.ndim() > 2 || shape[0] != f.rows())
    fail<ShapeError>("solve: shapes {} and {} do not make a system", text(a->shape), text(shape));
  if (shape.ndim() == 1) b = ops::with_axis(std::move(b), 1);
  return graph::reshape(
      flipped(f.solve(std::move(a), f.working_copy(std::move(b), "right-hand side"))), shape);
}

Value inverse(Value a) {
  const Factorization f("inv", a, Needs::square);
  Value unit = identity(f.type(), f.rows(), f.rows(), a->device);
  return flipped(f.solve(std::move(a), std::move(unit)));
}

Value determinant(Value a) {
  const Factorization f("det", a, Needs::square);
  const auto factors = f.lu(std::move(a));
  const Value unswapped = apply(Op::add, {graph::iota(f.rows(), factors[1]->device), 1});
  const Value pivots = graph::cast(indexed(factors[0], std::array<Index, 1>{Diagonal{0}}),
                                   promote(f.type(), DType::float64));
  const Value terms = apply(Op::where, {apply(Op::equal, {factors[1], unswapped}), pivots,
                                        apply(Op::negative, {pivots})});

  // The plain product is exact where it can be, but may leave the range on its way.
  const Value plain = ops::fold_all(Reducer::prod, terms);
  const Value size =
      apply(Op::exp, {ops::fold_all(Reducer::sum, apply(Op::log, {apply(Op::abs, {terms})}))});
  const Value by_logs =
      apply(Op::multiply, {ops::fold_all(Reducer::prod, apply(Op::sign, {terms})), size});
  const Value is_in_range = apply(Op::logical_and, {apply(Op::isfinite, {plain}), plain});
  return graph::sealed(
      graph::cast(apply(Op::add, {apply(Op::where, {is_in_range, plain, by_logs}), 0}), f.type()));
}

} // namespace afx::detail
