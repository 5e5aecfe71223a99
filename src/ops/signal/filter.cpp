// A recursive filter is a convolution with b, and then a division by the polynomial a. That is a
// first-order recurrence for each of its roots, and each of those is parallel along the axis.

#include "graph/inherit.hpp"
#include "graph/transfer.hpp"
#include "graph/write.hpp"
#include "ops/gather.hpp"
#include "ops/rule.hpp"
#include "ops/scan.hpp"
#include "ops/windows.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/ops/run.hpp>
#include <afx/ops/view.hpp>
#include <afx/signal/convolve.hpp>
#include <afx/signal/filter.hpp>

#include <algorithm>

namespace afx {

using namespace ops;

namespace {

using Coefficients = std::vector<std::complex<double>>;

/// The roots of a longer polynomial are too many passes, and too sensitive.
constexpr int64_t highest_factored_order = 24;

/// The start of the full convolution.
Value convolved(const Value& taps, const Value& x, int axis) {
  const int64_t length = x->shape[axis];
  const int64_t count = std::min(taps->size(), length);
  if (count <= 3) { // These fuse with a recurrence.
    Value total = slice_at(taps, 0, 0) * x;
    for (int64_t k = 1; k < count; ++k)
      total = total + slice_at(taps, 0, k) * shifted(x, axis, k, 0);
    return total;
  }
  const int last = x->shape.ndim() - 1;
  const Value full = detail::filtered(moved_axis(x, axis, last), narrowed(taps, 0, 0, count), false,
                                      ConvolveMode::full, ConvolveMethod::automatic);
  return moved_axis(narrowed(full, last, 0, length), last, axis);
}

Coefficients read(const Value& list) {
  Coefficients numbers(list->size());
  detail::read("lfilter", cast(list, DType::complex128), numbers.data(), list->size());
  return numbers;
}

/// The eigenvalues of the companion matrix, which together are the roots of a polynomial within
/// rounding of this one. Each is far from those before it (Leja's order), so that no part of the
/// cascade has a much greater gain than the whole.
Coefficients roots_of(const Coefficients& monic, bool is_real) {
  const int64_t order = count_of(monic) - 1;
  Coefficients companion(order * order);
  for (int64_t i = 0; i < order; ++i) {
    companion[i] = -monic[i + 1];
    if (i > 0) companion[i * order + i - 1] = 1;
  }
  Value matrix = graph::upload(DType::complex128, {order, order}, Device::cpu(), companion.data());
  Coefficients roots =
      read(detail::eig_factors(is_real ? real_part(matrix) : matrix, false, detail::Choices())[0]);
  for (auto next = roots.begin(); next != roots.end(); ++next)
    std::iter_swap(next,
                   std::ranges::max_element(next, roots.end(), {}, [&](std::complex<double> root) {
                     double distance = std::abs(root);
                     for (auto taken = roots.begin(); taken != next; ++taken)
                       distance *= std::abs(root - *taken);
                     return distance;
                   }));
  return roots;
}

Value by_roots(const Coefficients& roots, Value x, int axis) {
  const DType type = x->type;
  for (const std::complex<double> root : roots) {
    if (root.imag() != 0) x = cast(std::move(x), DType::complex128);
    const Value pole = root.imag() == 0 ? graph::constant(root.real(), {}, x->device)
                                        : graph::constant(root, {}, x->device);
    x = recurrence(pole, x, axis);
  }
  return is_complex(type) ? x : real_part(x);
}

/// As many samples at a time as the shortest delay allows. Echoes and strings have long ones.
Value by_steps(const Value& monic, int64_t delay, const Value& x, int axis) {
  const int64_t order = monic->size() - 1;
  const int64_t length = x->shape[axis];
  const Value weights = mirrored(narrowed(monic, 0, delay, order - delay + 1), {});
  Shape shape = x->shape;
  shape[axis] += order;
  detail::Handle y(x->type, detail::any_rank);
  y.hold(zeros(x->type, shape, x->device));
  std::vector<detail::Index> block(axis + 1, slice());
  for (int64_t start = 0; start < length; start += delay) {
    const int64_t count = std::min(delay, length - start);
    Value past = slid("lfilter", narrowed(y.share(), axis, start, count + weights->size() - 1),
                      std::array{Window{axis, weights->size()}});
    past = fold_along(-1, ir::Reducer::sum, std::exchange(past, {}) * weights, false);
    block.back() = slice(order + start, order + start + count);
    detail::write(y, block, narrowed(x, axis, start, count) - std::exchange(past, {}));
  }
  return narrowed(y.take(), axis, order, length);
}

Value quotient_of_constants(const Value& monic, const Value& x, int axis, bool refines) {
  Coefficients a = read(monic);
  a.resize(std::min<int64_t>(count_of(a), x->shape[axis]));
  while (a.size() > 1 && a.back() == 0.0) a.pop_back();
  if (a.size() == 1) return x;
  const Value own = narrowed(monic, 0, 0, count_of(a));
  if (count_of(a) > highest_factored_order + 1 || !holds_for_all(isfinite(own))) {
    const auto first = std::find_if(a.begin() + 1, a.end(), [](auto c) { return c != 0.0; });
    return by_steps(own, first - a.begin(), x, axis);
  }
  const Coefficients roots = roots_of(a, !is_complex(x->type));
  Value y = by_roots(roots, x, axis);
  if (!refines) return y;
  const Value residual = x - convolved(own, y, axis);
  return y + by_roots(roots, where(isfinite(residual), residual, false), axis);
}

/// x divided by a polynomial that starts with 1. They are of a 64-bit type. If the result keeps all
/// its digits, a step of refinement makes up for the rounding of the roots.
Value quotient(const Value& monic, const Value& x, int axis, bool refines) {
  const Value y =
      quotient_of_constants(detail::held_constant(monic), detail::held_constant(x), axis, refines);
  return with_reverse_rule(y, {monic, x}, [axis, refines](const Values& all) -> Values {
    const auto& [a, result, seed] = std::tie(all[0], all[2], all[3]);
    const detail::Over along{Shape(axis)};
    const Value by_x =
        mirrored(quotient(conjugated(a), mirrored(seed, along), axis, refines), along);
    // Each coefficient meets the result at its own delay.
    const Value delayed = slid("lfilter", with_margins(conjugated(result), axis, a->size() - 1, 0),
                               std::array{Window{axis, a->size()}});
    const Value products = summed_to(with_trailing_axes(by_x, 1) * delayed, a->shape);
    return {0 - mirrored(products, {}), by_x};
  });
}

} // namespace

Value detail::recursively_filtered(const Value& b, const Value& a, const Value& x, Axis axis) {
  const int along = checked_axis("lfilter", axis.index, x->shape);
  for (const Value& list : {b, a}) {
    if (list->shape.ndim() != 1 || list->size() == 0)
      fail<ShapeError>("lfilter: coefficients of shape {} are not a list of one or more",
                       text(list->shape));
    graph::require_same_device("lfilter", list->device, x->device);
  }
  if (x->size() == 0) return graph::inheriting(x, {b, a});

  // A cascade's parts may cancel, so they have digits to spare.
  const DType type = promote(x->type, a->size() > 2 ? DType::float64 : DType::float32);
  const Value leading = ops::cast(slice_at(a, 0, 0), type);
  const Value divisor = fails_if<ValueError>(leading, leading == 0, "lfilter: a[0] is zero");
  const Value monic = ops::cast(a, type) / divisor;
  const Value taps = ops::cast(b, type) / divisor;
  detail::evaluate(std::array{monic, taps}); // Or the scan would divide again for each few samples.
  Value y = convolved(taps, ops::cast(x, type), along);
  if (a->size() == 2) y = recurrence(0 - slice_at(monic, 0, 1), y, along);
  else if (a->size() > 2) y = quotient(monic, y, along, type == x->type);
  return graph::sealed(ops::cast(std::move(y), x->type));
}

} // namespace afx
