// Iterative solvers of linear systems. Their scalars stay on the device, and the host looks at the
// residual only between runs of iterations.

#include "graph/evaluate.hpp"
#include "graph/inherit.hpp"
#include "graph/observe.hpp"
#include "ops/sparse/implicit.hpp"
#include "ops/sparse/krylov.hpp"

#include <afx/linalg/solve.hpp>
#include <afx/transforms/derivatives.hpp>

#include <cmath>

namespace afx {

using namespace ops;
using detail::Iterated;
using detail::System;

namespace {

/// What a run of iterations makes of the residual that it is given, which has length 1.
struct Correction {
  Value step;
  int64_t iterations;
};

/// From the residual, the share of it that may be left, and the most iterations.
using Run = Correction (*)(const System&, const Value&, double, int64_t);

void require_sound(const char* name, const System& system) {
  const Value& b = system.b;
  if (b->shape.ndim() != 1)
    fail<ShapeError>("{}: b has shape {}, and is not a vector", name, text(b->shape));
  if (system.x0.get() != nullptr && (system.x0->shape != b->shape || system.x0->type != b->type))
    fail<ShapeError>("{}: x0 is {} of shape {}, and b is {} of shape {}", name,
                     text(system.x0->type), text(system.x0->shape), text(b->type), text(b->shape));
  if (std::isnan(system.rtol + system.atol) || std::min(system.rtol, system.atol) < 0 ||
      system.maxiter < 0 || system.restart < 1)
    fail<ValueError>(
        "{}: rtol, atol and maxiter must not be negative, and restart must be positive", name);
}

/// Each run starts from the true residual, so that no drift of a recurrence passes for convergence.
Iterated solved_by_runs(const char* name, const System& system, Run run) {
  const Value& b = system.b;
  const auto size = item_of<double>(length_of(b));
  if (size == 0) return {{b * 0}, {true, 0, 0}};
  const double wanted = std::max(system.rtol * size, system.atol);
  const int64_t most = system.maxiter > 0 ? system.maxiter : 10 * b->size();

  Value x = system.x0.get() != nullptr ? system.x0 : zeros(b->type, b->shape, b->device);
  Convergence report{false, 0, 1};
  for (double before = INFINITY;;) {
    const Value residual = b - applied(name, system.a, x);
    const Value length = length_of(residual);
    graph::evaluate(std::array{x, residual, length});
    const auto left = item_of<double>(length);
    report = {left <= wanted && std::isfinite(left), report.iterations, left / size};
    // A whole run that gains nothing has met the limit of the type, or of the method.
    if (report.converged || report.iterations >= most || !(left < std::exchange(before, left)))
      break;
    const auto [step, iterations] =
        run(system, residual / left, wanted / left, most - report.iterations);
    x = x + step * left;
    report.iterations += iterations;
  }
  if (!std::isfinite(report.residual) && !system.reports)
    fail<LinalgError>("{}: the residual is not finite; A and b must be finite, and A not singular",
                      name);
  if (!report.converged && !system.reports)
    fail<LinalgError>("{}: it did not converge: after {} iterations the relative residual is "
                      "{:.3g}, and not {:.3g}; give a "
                      "preconditioner, change rtol or maxiter, or pass with_status",
                      name, report.iterations, report.residual, wanted / size);
  return {{x}, report};
}

Value preconditioned(const char* name, const System& system, const Value& x) {
  return system.preconditioner != nullptr ? applied(name, *system.preconditioner, x) : x;
}

Value real_dot(const Value& x, const Value& y) { return real_part(inner(x, y)); }

/// Once it has converged, the iterations up to the next look change nothing.
Correction conjugate_gradients(const System& system, const Value& start, double share,
                               int64_t most) {
  constexpr int64_t between_looks = 16;
  Value r = start;
  Value x = zeros(r->type, r->shape, r->device);
  Value p = preconditioned("cg", system, r);
  Value fit = real_dot(r, p);
  Value is_active = graph::constant(true, {}, r->device);
  Value count = zeros(DType::int64, {}, r->device);
  // Below this the squares would underflow.
  const double bound = std::pow(std::max(share, std::pow(epsilon_of(r->type), 2)), 2);
  for (int64_t done = 1; done <= most; ++done) {
    const Value image = applied("cg", system.a, p);
    const Value step = where(is_active, fit / real_dot(p, image), 0);
    x = x + step * p;
    r = r - step * image;
    count = count + is_active;
    const Value squares = real_dot(r, r);
    is_active = is_active & (squares > bound);
    const Value z = preconditioned("cg", system, r);
    const Value next = system.preconditioner != nullptr ? real_dot(r, z) : squares;
    p = z + where(is_active, next / fit, 0) * p;
    fit = next;
    graph::evaluate(std::array{x, r, p, fit, is_active, count});
    if ((done % between_looks == 0 || done == 4) && !item_of<bool>(is_active)) break;
  }
  return {x, item_of<int64_t>(count)};
}

/// The preconditioner acts on the right, so that it minimises the true residual.
Correction minimal_residuals(const System& system, const Value& r, double /*share*/, int64_t most) {
  const int64_t steps = std::min({system.restart, most, r->size()});
  KrylovBasis basis(with_axis(r, 0), steps);
  for (int64_t i = 0; i < steps; ++i)
    basis.extend(applied("gmres", system.a, preconditioned("gmres", system, basis.last())));
  const Value target = cast(graph::iota(steps + 1, r->device) == 0, r->type);
  const Value weights =
      detail::least_squares_solution(basis.parts(), target, detail::Choices(with_status))[0];
  return {preconditioned("gmres", system, detail::product(weights, basis.rows(0, steps))), steps};
}

/// For any right-hand side, to the relative residual `rtol`. It keeps what it refers to.
LinearMap inverse_of(const char* name, Run run, const LinearMap& a, const LinearMap& preconditioner,
                     const System& like, double rtol) {
  return [=, maxiter = like.maxiter, restart = like.restart](const Value& b) {
    const MapOperator own(a);
    const MapOperator helper(preconditioner);
    return solved_by_runs(
               name,
               {own, preconditioner ? &helper : nullptr, b, {}, rtol, 0, maxiter, restart, false},
               run)
        .results[0];
  };
}

Iterated solved(const char* name, const System& system, Run run) {
  require_sound(name, system);
  const bool is_helped = system.preconditioner != nullptr;
  const MapOperator own(constant_map(system.a));
  const MapOperator helper(is_helped ? constant_map(*system.preconditioner) : nullptr);
  Iterated found =
      solved_by_runs(name,
                     {own, is_helped ? &helper : nullptr, detail::held_constant(system.b),
                      system.x0.get() != nullptr ? detail::held_constant(system.x0) : Value(),
                      system.rtol, system.atol, system.maxiter, system.restart, system.reports},
                     run);

  Value& x = found.results[0];
  const int depth = graph::derivative_depth(system.b - applied(name, system.a, x));
  if (depth == 0) return found;
  const AdjointPair a = recorded(system.a, x);
  const AdjointPair help = is_helped ? recorded(*system.preconditioner, x) : AdjointPair();
  const double rtol = system.rtol > 0 ? system.rtol : std::sqrt(epsilon_of(x->type));
  const AdjointPair inverse{inverse_of(name, run, a.map, help.map, system, rtol),
                            inverse_of(name, run, a.adjoint, help.adjoint, system, rtol)};
  for (int order = 0; order < depth; ++order)
    x = x + newton_step(inverse, system.b - applied(name, system.a, x));
  return found;
}

} // namespace

Iterated detail::by_conjugate_gradients(const System& system) {
  return solved("cg", system, conjugate_gradients);
}

Iterated detail::by_minimal_residuals(const System& system) {
  return solved("gmres", system, minimal_residuals);
}

} // namespace afx
