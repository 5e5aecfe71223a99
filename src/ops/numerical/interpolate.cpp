#include "graph/inherit.hpp"
#include "ops/gather.hpp"
#include "support/number.hpp"

#include <afx/linalg/solve.hpp>
#include <afx/ops/interpolate.hpp>
#include <afx/ops/sort.hpp>

#include <cfloat>

namespace afx {

using namespace ops;

namespace {

/// Reads an array at fractional indices.
class Sampler {
public:
  Sampler(Value x, std::vector<Value> coordinates, int order, std::optional<Pad> mode)
      : x_(std::move(x)), coordinates_(std::move(coordinates)), order_(order),
        mode_(mode.value_or(Pad::edge)) {}

  Value values() { return from_axis(0); }

private:
  /// With the picks so far, interpolated along this axis and the later ones.
  Value from_axis(int axis) {
    if (axis == x_->shape.ndim()) return gathered(x_, picks_, 0);
    const int64_t length = x_->shape[axis];
    const Value at =
        mode_ == Pad::edge ? clip(coordinates_[axis], 0, length - 1) : coordinates_[axis];
    if (order_ == 0) return picked(axis, cast(floor(at + 0.5), DType::int64));
    const Value whole = floor(at);
    const Value share = at - whole;
    const Value index = minimum(cast(whole, DType::int64), INT64_MAX - 1);
    return picked(axis, index) * (1 - share) + picked(axis, index + 1) * share;
  }

  Value picked(int axis, const Value& index) {
    picks_.push_back({axis, folded(index, x_->shape[axis])});
    Value values = from_axis(axis + 1);
    picks_.pop_back();
    return values;
  }

  Value folded(const Value& index, int64_t length) const {
    if (mode_ == Pad::edge || length == 1) return clip(index, 0, length - 1);
    if (mode_ == Pad::wrap) return apply(Op::mod, {index, length});
    const int64_t period = 2 * length - (mode_ == Pad::reflect ? 2 : 0);
    const Value phase = apply(Op::mod, {index, period});
    return minimum(phase, (mode_ == Pad::reflect ? period : period - 1) - phase);
  }

  Value x_;
  std::vector<Value> coordinates_;
  int order_;
  Pad mode_;
  std::vector<Pick> picks_;
};

} // namespace

Value detail::interpolated(const Source& x, const Value& xp, const Value& fp, DType type,
                           std::optional<double> left, std::optional<double> right) {
  if (xp->shape.ndim() != 1 || xp->shape != fp->shape || xp->size() == 0)
    fail<ShapeError>("interp: shapes {} and {} are not lists of one length, with a point or more",
                     text(xp->shape), text(fp->shape));
  const Value values = widened(ops::cast(fp, type));
  const DType real = real_type(values->type);
  const Value knots = ops::cast(xp, real);
  const Value at = ops::cast(as_array(x, real, xp->device), real);
  const int64_t last = xp->size() - 1;
  const auto end = [&](std::optional<double> given, int64_t place) {
    return given ? as_array(*given, values->type, xp->device) : slice_at(values, 0, place);
  };

  Value y = ops::where(ops::isnan(at), at, slice_at(values, 0, last));
  if (last > 0) {
    const Value piece = insertion_points(narrowed(knots, 0, 1, last - 1), at, Side::right);
    const auto of_piece = [&](const Value& list, int side) {
      return gathered(narrowed(list, 0, side, last), 0, piece);
    };
    const Value x0 = of_piece(knots, 0);
    const Value x1 = of_piece(knots, 1);
    const Value y0 = of_piece(values, 0);
    const Value y1 = of_piece(values, 1);
    const Value share = (at - x0) / (x1 - x0);
    const Value plain = y0 + share * (y1 - y0);
    // For infinite values, and differences that overflow.
    const Value careful = ops::where(at == x0, y0, y0 * (1 - share) + y1 * share);
    y = fails_if<ValueError>(
        ops::where(at < x1, ops::where(ops::isfinite(plain), plain, careful), y),
        ~(narrowed(knots, 0, 0, last) <= narrowed(knots, 0, 1, last)), "interp: xp does not rise");
  }
  y = ops::where(at > slice_at(knots, 0, last), end(right, last), y);
  return graph::sealed(ops::cast(ops::where(at < slice_at(knots, 0, 0), end(left, 0), y), type));
}

Value detail::polynomial_at(const Value& coefficients, const Source& x, DType type) {
  if (coefficients->shape.ndim() != 1)
    fail<ShapeError>("polyval: coefficients of shape {} are not a list", text(coefficients->shape));
  const Value at = widened(ops::cast(as_array(x, type, coefficients->device), type));
  const Value factors = ops::cast(coefficients, at->type);
  Value total = graph::inheriting(ops::zeros(at->type, at->shape, at->device), {at, factors});
  for (int64_t i = 0; i < factors->size(); ++i) total = total * at + slice_at(factors, 0, i);
  return graph::sealed(ops::cast(std::move(total), type));
}

// The powers are taken in double, and their columns scaled to one length.
Value detail::fitted_polynomial(const Value& x, const Value& y, int degree) {
  if (degree < 0) fail<ValueError>("polyfit: the degree {} is negative", degree);
  if (x->shape.ndim() != 1 || x->size() == 0 || y->shape.ndim() == 0 || y->shape.ndim() > 2 ||
      y->shape[0] != x->size())
    fail<ShapeError>(
        "polyfit: shapes {} and {} are not (n,) and (n,) or (n, k), with a point or more",
        text(x->shape), text(y->shape));
  const DType type = solver_type(promote(x->type, y->type));
  const DType wide = promote(type, DType::float64);
  require_valid("polyfit", {x->size(), int64_t{degree} + 1});
  std::vector<Value> powers(degree + 1, graph::constant(cast_number(1, wide), x->shape, x->device));
  for (int i = degree - 1; i >= 0; --i) powers[i] = powers[i + 1] * ops::cast(x, wide);
  const Value columns = stacked(std::move(powers), 1);
  Value lengths = reduced(Reduction::norm, columns, {Shape(0)});
  lengths = ops::where(lengths == 0, 1, lengths);
  const Value scaled =
      least_squares_solution(columns / lengths, ops::cast(y, wide),
                             Choices(static_cast<double>(x->size()) * DBL_EPSILON))[0];
  return graph::sealed(ops::cast(scaled / with_trailing_axes(lengths, y->shape.ndim() - 1), type));
}

Value detail::sampled_at(const Value& x, const ArrayList& coordinates, int order,
                         std::optional<Pad> mode, double outside) {
  const char* name = "map_coordinates";
  constexpr int most_axes = 8; // Each doubles the elements that are read.
  if (order != 0 && order != 1)
    fail<ValueError>("{}: the order is 0 or 1, and not {}", name, order);
  if (x->size() == 0 || count_of(coordinates.values) != x->shape.ndim() || x->shape.ndim() == 0 ||
      x->shape.ndim() > most_axes)
    fail<ShapeError>(
        "{}: shape {} must have elements, from 1 to {} axes, and coordinates for each; "
        "{} are given",
        name, text(x->shape), most_axes, coordinates.values.size());
  std::vector<Value> places;
  Value is_inside = graph::constant(true, {}, x->device);
  for (const Value& given : coordinates.values) {
    if (is_complex(given->type)) fail<ValueError>("{}: coordinates are not complex", name);
    const Value at = widened(ops::cast(given, mean_type(given->type)));
    is_inside = is_inside & (at >= 0) & (at <= x->shape[count_of(places)] - 1);
    places.push_back(at);
  }
  Value result = Sampler(order == 0 ? x : widened(x), std::move(places), order, mode).values();
  if (order == 1 && !is_inexact(x->type))
    result = ops::apply(Op::trunc, {result + ops::apply(Op::copysign, {0.5, result})});
  result = ops::cast(std::move(result), x->type);
  if (mode) return graph::sealed(std::move(result));
  const Number filler = cast_number(is_inexact(x->type) ? outside : std::round(outside), x->type);
  return graph::sealed(ops::where(is_inside, result, filler));
}

} // namespace afx
