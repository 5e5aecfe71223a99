// Sums at computed places. Only integers are added atomically, since their order does not matter.

#include "lower/routes.hpp"

#include "graph/backlog.hpp"
#include "graph/evaluate.hpp"
#include "graph/inherit.hpp"
#include "graph/transfer.hpp"
#include "lower/segments.hpp"
#include "ops/gather.hpp"
#include "ops/scatter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace afx::lower {

namespace {

Value combined(ir::Scatter how, int64_t places, const Value& offsets, const Value& values) {
  const Value counters = zeros(DType::int64, places, offsets->device);
  return offsets->size() == 0 ? graph::inheriting(counters, {offsets, values})
                              : graph::scatter(how, counters, offsets, values);
}

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr auto infinity_bits = std::bit_cast<int64_t>(infinity);

/// Orders doubles by magnitude. After the finite ones come infinity, its negative, and NaN.
Value magnitude_key(const Value& x) {
  return where(isnan(x), infinity_bits + 2,
               where(x == -infinity, infinity_bits + 1, graph::bit_cast(abs(x), DType::int64)));
}

Value exponent_of(const Value& key) { return clip(key >> 52, 1, 2045); }
Value power_with_exponent(const Value& biased) {
  return graph::bit_cast(biased << 52, DType::float64);
}

/// A total for each place, in units of the power of two of its greatest term.
struct ScaledTotals {
  Value total;
  Value greatest; ///< A magnitude_key().

  Value value(double factor = 1) const {
    const Value special = where(greatest == infinity_bits, infinity,
                                where((greatest == infinity_bits + 1) & (total == 0), -infinity,
                                      std::numeric_limits<double>::quiet_NaN()));
    const Value finite = total * factor * power_with_exponent(exponent_of(greatest));
    return where(greatest == 0, -0.0, where(greatest < infinity_bits, finite, special));
  }

  /// A total that overflows may be brought back by what it is added to.
  Value added_to(const Value& x) const {
    const auto shaped = [&](double factor) { return graph::reshape(value(factor), x->shape); };
    const Value sum = x + shaped(1);
    return where(isfinite(sum), sum, (x * 0.5 + shaped(0.5)) * 2);
  }
};

// Each value is scaled by the greatest at its place, and cut into integer digits, short enough that
// their sums cannot overflow. There are digits enough that all that is cut off is below one
// rounding.
ScaledTotals scaled_totals(int64_t places, const Value& offsets, const Value& values, int64_t most,
                           DType precision) {
  if (offsets->shape.ndim() == Shape::max_ndim) // The digits need an axis.
    return scaled_totals(
        places, graph::reshape(offsets, offsets->size()),
        graph::reshape(detail::broadcasted(values, offsets->shape), offsets->size()), most,
        precision);
  const auto headroom = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(most)));
  const int width = 62 - headroom;
  const int64_t digits = ceil_div((precision == DType::float64 ? 53 : 24) + headroom + 4, width);

  const Value greatest = combined(ir::Scatter::max, places, offsets, magnitude_key(values));
  // The digits lie along a first axis, so that one kernel adds them all, and stores nothing.
  const Shape shape = joined(digits, offsets->shape);
  const Value digit = positions(shape, 0, values->device);
  const Value at = detail::broadcasted(offsets, shape);
  const Value x = detail::broadcasted(values, shape);
  const Value key = gathered(greatest, 0, at);
  // Beside an infinity or NaN, all that matters is whether a positive infinity is there.
  Value rest = where(key < infinity_bits,
                     x * power_with_exponent(2046 - exponent_of(key)) * std::ldexp(1.0, width - 2),
                     x == infinity);
  for (int earlier = 0; earlier + 1 < digits; ++earlier)
    rest = where(digit > earlier, (rest - apply(Op::round, {rest})) * std::ldexp(1.0, width), rest);
  const Value sums = combined(ir::Scatter::add, digits * places, at + digit * places,
                              cast(apply(Op::round, {rest}), DType::int64));
  Value total;
  for (int i = 0; i < digits; ++i) {
    const Value part = cast(narrowed(sums, 0, i * places, places), DType::float64) *
                       std::ldexp(1.0, 2 - (i + 1) * width);
    total = i == 0 ? part : total + part;
  }
  return {std::move(total), greatest};
}

Value totals_of(int64_t places, const Value& offsets, const Value& values, int64_t most) {
  if (!is_inexact(values->type))
    return combined(ir::Scatter::add, places, offsets, cast(values, DType::int64));
  const auto real_totals = [&](const Value& part) {
    return scaled_totals(places, offsets, cast(part, DType::float64), most, part->type).value();
  };
  if (!is_complex(values->type)) return real_totals(values);
  return apply(Op::join_parts, {cast(real_totals(apply(Op::real, {values})), DType::complex128),
                                real_totals(apply(Op::imag, {values}))});
}

Value offsets_of(const Value& x, int axis, const Value& indices) {
  return gathered(graph::iota(x->shape, x->device), axis, indices);
}

Value with_totals(const Value& x, int axis, const Value& indices, const Value& terms) {
  if (suits_segments(x, axis, indices, terms))
    return with_sums_of_segments(x, axis, indices, terms);
  const Value offsets = offsets_of(x, axis, indices);
  if (real_type(x->type) != DType::float64) { // The totals have a wider range than x.
    const Value totals =
        graph::reshape(totals_of(x->size(), offsets, terms, indices->size()), x->shape);
    return cast(cast(x, totals->type) + totals, x->type);
  }
  const auto sums_of = [&](Op part) {
    return scaled_totals(x->size(), offsets, apply(part, {terms}), indices->size(), DType::float64)
        .added_to(apply(part, {x}));
  };
  if (!is_complex(x->type)) return sums_of(Op::real);
  return apply(Op::join_parts, {cast(sums_of(Op::real), x->type), sums_of(Op::imag)});
}

} // namespace

Value route(const composite::LastMentions& call, const Inputs& inputs) {
  const Value& indices = inputs[0];
  constexpr int64_t few = 512;
  const Device device = indices->device;
  if (const int64_t count = indices->size(); count <= few) {
    const Value rivals = where(with_trailing_axes(indices, 1) == graph::reshape(indices, count),
                               graph::iota(count, device), 0);
    return fold(ir::Reducer::max, rivals, Reduced("", rivals->shape, {Shape(-1)}));
  }
  // Only the places that are named are ever written or read.
  Value latest =
      graph::scatter(ir::Scatter::assign, graph::allocate(DType::int64, call.places, device),
                     indices, zeros(DType::int64, {}, device));
  latest = graph::scatter(ir::Scatter::max, latest, indices, graph::iota(indices->shape, device));
  latest = gathered(latest, 0, indices);
  graph::evaluate(latest); // So as not to hold on to all the places.
  return latest;
}

Value route(const composite::Totals& call, const Inputs& inputs) {
  return totals_of(call.places, inputs[0], inputs[1], call.most);
}

Value route(const composite::ScatterAdd& call, const Inputs& inputs) {
  const int along = call.axis;
  const Value& x = inputs[0];
  const Value& places = inputs[1];
  const Value& terms = inputs[2];
  if (8 * places->size() > x->shape[along] || places->is_split || terms->is_split)
    return graph::sealed(with_totals(x, along, places, terms));

  // Few places are named, so they are taken out, added to, and put back.
  const Value slots = last_mentions(places, x->shape[along]);
  Value sums = gathered(
      with_totals(gathered(x, along, graph::reshape(places, places->size())), along, slots, terms),
      along, slots);
  return assigned_at(x, offsets_of(x, along, places), std::move(sums));
}

} // namespace afx::lower
