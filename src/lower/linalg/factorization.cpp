#include "lower/linalg/factorization.hpp"

#include "graph/checks.hpp"
#include "graph/inherit.hpp"
#include "lower/linalg/limits.hpp"
#include "lower/linalg/routes.hpp"
#include "support/number.hpp"

#include <afx/expr/array.hpp>
#include <afx/ops/view.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>

namespace afx::lower {
namespace {

using ir::Reducer;

/// One word for a whole batch, which is 0 if nothing failed. Its high half has the position of the
/// first matrix that did, counted down from INT32_MAX, and its low half has the status of that.
Value first_failure(const Value& status) {
  if (status->size() == 1) return cast(status, DType::uint32);
  const Value word = (INT32_MAX - graph::iota(status->shape, status->device)) << 32 |
                     cast(cast(status, DType::uint32), DType::int64);
  return fold_all(Reducer::max, where(status != 0, word, 0));
}

std::string not_finite(const char* role) {
  return fmt::format("the {} is not finite: it holds an infinity or NaN", role);
}

std::string place_text(const Shape& batch, int64_t position) {
  if (batch.ndim() == 0) return "";
  Shape index = batch;
  for (int axis = batch.ndim() - 1; axis >= 0; position /= batch[axis--])
    index[axis] = position % batch[axis];
  return fmt::format(", matrix {}", batch.ndim() == 1 ? fmt::to_string(index[0]) : text(index));
}

} // namespace

Factorization::Factorization(const composite::Factorize& call, const Value& a, DType type)
    : call_(call), shape_(a->shape), type_(type), device_(a->device) {
  if (call.choices.reports) status_ = zeros(DType::int32, batch(), device_);
}

Value Factorization::finite_copy(Value a, const char* role) {
  a = cast(std::move(a), type_);
  Value work = where(apply(Op::isfinite, {a}), a, 0);
  require_finite({&work, 1}, a, role);
  return work;
}

Value Factorization::working_copy(Value a, const char* role) {
  return finite_copy(flipped(std::move(a)), role);
}

Rescaled Factorization::scaled_copy(Value a, int axes, const ExponentRange& range,
                                    const char* role) {
  a = cast(flipped(std::move(a)), type_);
  const Value greatest = greatest_along(a, axes);
  const Value powers = power_into(range, greatest);
  Value work = where(isfinite(a), scalbn(a, powers), 0);
  require_finite({&work, 1}, greatest, role);
  return {work, powers};
}

void Factorization::require_finite(std::span<const Value> results, const Value& a,
                                   const char* role) {
  if (a->size() == 0) return;
  const Value is_bad =
      fold_last(Reducer::max, apply(Op::logical_not, {apply(Op::isfinite, {a})}), 2);
  require(results, apply(Op::negative, {cast(is_bad, DType::int32)}), not_finite(role));
}

void Factorization::require(std::span<const Value> results, const Value& status,
                            const std::string& cause) {
  if (status_.get() != nullptr) status_ = where(status_ != 0, status_, status);
  else
    add_check(results, status,
              [cause](int code) { return fmt::format(fmt::runtime(cause), code); });
}

void Factorization::require_success(std::span<const Value> results, const Value& status,
                                    const char* cause) {
  if (status_.get() != nullptr) return require(results, maximum(status, -1), cause);
  add_check(results, status, [cause](int code) {
    return code < 0 ? not_finite(code == -1 ? "matrix" : "right-hand side")
                    : fmt::format(fmt::runtime(cause), code);
  });
}

void Factorization::add_check(std::span<const Value> results, const Value& status,
                              std::function<std::string(int)> cause_of) const {
  if (status->size() == 0) return;
  graph::add_check(results, first_failure(status),
                   [name = name(), shape = shape_, batch = status->shape,
                    cause_of = std::move(cause_of)](int64_t word) {
                     fail<LinalgError>("{} of shape {}{}: {}", name, text(shape),
                                       place_text(batch, INT32_MAX - (word >> 32)),
                                       cause_of(static_cast<std::int32_t>(word)));
                   });
}

std::vector<Value> Factorization::run(const prim::Solve& call, Inputs inputs) const {
  const Value first = inputs[0];
  if (std::ranges::none_of(inputs, [](const Value& x) { return x->size() == 0; })) {
    require_within_limits(*this, call, first);
    return graph::solve(call, std::move(inputs));
  }
  std::vector<Value> results;
  for (const auto& [type, shape] : results_of(call, first->type, first->shape)) {
    Value result = results.empty() ? first : zeros(type, shape, device_);
    for (const Value& input : inputs) result = graph::inheriting(result, {input});
    results.push_back(std::move(result));
  }
  return results;
}

std::vector<Value> Factorization::run_checked(const prim::Solve& call, Inputs inputs,
                                              const char* cause) {
  std::vector<Value> results = run(call, std::move(inputs));
  const Value info = std::move(results.back());
  results.pop_back();
  if (results[0]->size() > 0) require(results, info, cause);
  return results;
}

Outcome Factorization::finish(std::vector<Value> results, std::optional<int> batch_rank) const {
  if (status_.get() != nullptr) {
    const int rank = batch_rank.value_or(batch().ndim());
    const Value status = with_batch(status_, std::span(results[0]->shape.begin(), rank), 0);
    for (Value& result : results)
      if (is_inexact(result->type))
        result = where(with_trailing_axes(status, result->shape.ndim() - rank) == 0, result, NAN);
    results.push_back(status);
  }
  for (Value& result : results) result = graph::sealed(std::move(result));
  return results;
}

Value flipped(Value x) { return detail::transposed(std::move(x), false); }
Value adjoint(Value x) { return detail::transposed(std::move(x), true); }

Value diagonal_of(Value x) {
  return indexed(std::move(x), std::array<detail::Index, 1>{detail::Diagonal{0}});
}

Value leading(Value x, int axis, int64_t count) {
  const int rank = x->shape.ndim();
  return narrowed(std::move(x), rank + axis, 0, count);
}

Value fold_last(Reducer reducer, Value x, int axes) {
  const Reduced over("", x->shape, {axes == 1 ? Shape(-1) : Shape(-2, -1)});
  return fold(reducer, std::move(x), over);
}

Value squared_norm(const Value& x) {
  const Value size = abs(x);
  return fold_last(Reducer::sum, size * size, 2);
}

Value unscaled_values(const Value& values, const Value& powers) {
  return unscaled(values, graph::reshape(powers, joined(batch_of(powers->shape), 1)));
}

Value with_batch(Value x, const Shape& batch, int axes) {
  const Shape shape = joined(batch, std::span(x->shape.end() - axes, axes));
  return detail::broadcasted(std::move(x), shape);
}

} // namespace afx::lower
