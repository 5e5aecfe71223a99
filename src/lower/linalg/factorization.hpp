#pragma once

// The frame in which a factorization is composed from LAPACK-shaped routines and array operations.
//
// The routines are column-major. A row-major array of shape (n, m) is such an m by n matrix, so
// transposes on the way in fuse into the copy that a routine destroys, and those on the way out are
// views.

#include "lower/routes.hpp"
#include "ops/scaling.hpp"
#include "support/number.hpp"

#include <afx/core/options.hpp>
#include <afx/linalg/outcome.hpp>

namespace afx::lower {

using detail::Outcome;

/// One public call. It gives its name and the shape of its matrix to every error, or else gathers
/// the failures in a status.
class Factorization {
public:
  /// It works in `type`, which is at least that of the call.
  Factorization(const composite::Factorize& call, const Value& a, DType type);

  const composite::Factorize& call() const { return call_; }
  const char* name() const { return call_.name; }
  const Shape& shape() const { return shape_; }
  Shape batch() const { return batch_of(shape_); }
  int64_t rows() const { return rows_of(shape_); }
  int64_t columns() const { return columns_of(shape_); }
  int64_t rank() const { return std::min(rows(), columns()); }
  DType type() const { return type_; }
  Device device() const { return device_; }

  /// A row-major copy. The routines promise nothing for infinities and NaN, and some never return,
  /// so they see zeros instead, and the result carries the failure.
  Value finite_copy(Value a, const char* role = "matrix");
  /// Likewise, column-major.
  Value working_copy(Value a, const char* role = "matrix");
  /// Likewise, with each column or, with `axes` 2, each matrix scaled into a range.
  Rescaled scaled_copy(Value a, int axes, const ExponentRange& range, const char* role = "matrix");
  void require_finite(std::span<const Value> results, const Value& a, const char* role = "matrix");
  /// Makes new nodes fail where `status` is not zero. A {} in the cause stands for its value.
  void require(std::span<const Value> results, const Value& status, const std::string& cause);
  /// Likewise for the status of an ir::MatrixCall, whose own failure has this cause.
  void require_success(std::span<const Value> results, const Value& status, const char* cause);

  /// The results of a routine, as prim::results_of() lists them.
  std::vector<Value> run(const prim::Solve& call, Inputs inputs) const;
  /// Likewise, but its `info` is a failure rather than a result.
  std::vector<Value> run_checked(const prim::Solve& call, Inputs inputs, const char* cause);

  /// The results of the public call. All have one batch, of `batch_rank` axes if that is given.
  Outcome finish(std::vector<Value> results, std::optional<int> batch_rank = {}) const;

private:
  void add_check(std::span<const Value> results, const Value& status,
                 std::function<std::string(int)> cause_of) const;

  composite::Factorize call_;
  Shape shape_;
  DType type_;
  Device device_;
  Value status_; ///< Null unless failures are reported.

  ScopedOptions in_full_precision_{{.precision = Precision::full}};
};

constexpr const char* not_definite =
    "the matrix is not positive definite: pivot {} is not positive";
constexpr const char* no_convergence = "the iteration did not converge";

Value flipped(Value x);
Value adjoint(Value x);
Value diagonal_of(Value x);
/// The first positions along an axis that is counted from the end, -1 being the last.
Value leading(Value x, int axis, int64_t count);
/// Reduces each row, or with `axes` 2 each matrix, to one value.
Value fold_last(ir::Reducer reducer, Value x, int axes = 1);
/// The sum of the squared magnitudes in each matrix.
Value squared_norm(const Value& x);
/// The singular values or eigenvalues of each matrix, from those of a copy scaled by 2^`powers`.
Value unscaled_values(const Value& values, const Value& powers);

/// With these batch axes, to which its own broadcast, before its last `axes`.
Value with_batch(Value x, const Shape& batch, int axes = 2);

} // namespace afx::lower
