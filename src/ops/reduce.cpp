#include "graph/inherit.hpp"
#include "graph/observe.hpp"
#include "ops/compose.hpp"

#include <afx/ops/reduce.hpp>

#include <algorithm>

namespace afx::detail {
namespace {

using namespace ops;
using ir::Reducer;

Value squared_magnitude(const Value& x) {
  if (!is_complex(x->type)) return apply(Op::square, {x});
  return squared_magnitude(apply(Op::real, {x})) + squared_magnitude(apply(Op::imag, {x}));
}

/// Whether an int64 holds any total of the powers of such integers, which is then exact.
bool sums_exactly(DType type, int power, const Reduced& over) {
  return !is_inexact(type) && size_of(type) * power <= 4 && over.count < INT32_MAX;
}

Value exact_sum(const Value& x, const Reduced& over) {
  return fold(Reducer::sum, ops::cast(x, DType::int64), over);
}

Value exact_sum_of_squares(const Value& x, const Reduced& over) {
  return exact_sum(apply(Op::square, {ops::cast(x, DType::uint32)}), over);
}

/// The sum of the squared deviations of short integers from their mean. Those from the nearest
/// whole number are exact, and what is taken off them is at most half.
Value exact_deviations(const Value& x, const Reduced& over) {
  const auto in_double = [](const Value& whole) { return ops::cast(whole, DType::float64); };
  const double share = 1 / static_cast<double>(over.count);
  const Value total = exact_sum(x, over);
  const Value centre = ops::cast(apply(Op::round, {in_double(total) * share}), DType::int64);
  const Value excess = total - centre * over.count;
  return in_double(exact_sum_of_squares(x, over) - centre * (total + excess)) -
         apply(Op::square, {in_double(excess)}) * share;
}

Value root_of_squares(Reducer sum, const Value& x, const Reduced& over) {
  return apply(Op::sqrt, {fold(sum, squared_magnitude(x), over)});
}

/// Blue's method: the same pass also sums the squares of the huge values scaled down, and those of
/// the tiny ones scaled up.
Value norm_in_own_type(const Value& x, const Reduced& over) {
  const bool is_double = real_type(x->type) == DType::float64;
  const double huge = is_double ? 0x1p450 : 0x1p30;
  const double step = is_double ? 0x1p600 : 0x1p90;
  const std::vector<Value> parts = is_complex(x->type)
                                       ? std::vector{apply(Op::real, {x}), apply(Op::imag, {x})}
                                       : std::vector{x};
  const auto scaled_norm = [&](Op counts, double bound, double scale) {
    Value squares;
    for (const Value& part : parts) {
      const Value square =
          squared_magnitude(ops::where(apply(counts, {ops::abs(part), bound}), part, 0) * scale);
      squares = squares.get() == nullptr ? square : squares + square;
    }
    return apply(Op::sqrt, {fold(is_double ? Reducer::plain_sum : Reducer::sum, squares, over)}) /
           scale;
  };
  const Value plain = root_of_squares(Reducer::sum, x, over);
  return ops::where(apply(Op::isinf, {plain}), scaled_norm(Op::greater, huge, 1 / step),
                    ops::where(plain < 1 / huge, scaled_norm(Op::less, 1 / huge, step), plain));
}

/// Double holds the square of any float or integer, and float that of a float16.
Value euclidean_norm(const Value& x, const Reduced& over) {
  if (sums_exactly(x->type, 2, over))
    return apply(Op::sqrt, {ops::cast(exact_sum_of_squares(x, over), DType::float64)});
  if (!is_inexact(x->type) || x->type == DType::float16)
    return root_of_squares(
        Reducer::sum, ops::cast(x, is_inexact(x->type) ? DType::float32 : DType::float64), over);
  const Value wide = ops::cast(x, widest_cheap_type(x));
  return real_type(wide->type) == DType::float64 && wide->type != x->type
             ? root_of_squares(Reducer::plain_sum, wide, over)
             : norm_in_own_type(wide, over);
}

Value truth(Reducer reducer, Value x, const ops::Reduced& over) {
  if (over.count == 0)
    return graph::inheriting(graph::constant(reducer == Reducer::min, over.shape, x->device), {x});
  return fold(reducer, graph::cast(std::move(x), DType::boolean), over);
}

/// The variance or, with `root`, the standard deviation, in double.
Value spread(const Value& x, const Reduced& over, double ddof, bool root) {
  if (is_complex(x->type))
    return apply(root ? Op::hypot : Op::add, {spread(apply(Op::real, {x}), over, ddof, root),
                                              spread(apply(Op::imag, {x}), over, ddof, root)});
  const double freedom = std::max(static_cast<double>(over.count) - ddof, 0.0);
  if (over.count > 0 && sums_exactly(x->type, 2, over)) {
    const Value variance = exact_deviations(x, over) / freedom;
    return root ? apply(Op::sqrt, {variance}) : variance;
  }
  const Value values = ops::cast(x, mean_type(x->type));
  const bool is_scaled = values->type == DType::float64;
  const std::vector<Value> moments =
      fold_to_pair(is_scaled ? Reducer::scaled_moments : Reducer::moments, values, over);
  Value result = moments[1] / freedom;
  if (root) result = apply(Op::sqrt, {result});
  if (!is_scaled) return result;
  const Value& scale = moments[0];
  return root ? result / scale : result / scale / scale;
}

Value compose(Reduction reduction, Value x, const ops::Reduced& over, double ddof) {
  const DType type = x->type;
  switch (reduction) {
  case Reduction::sum: return fold(Reducer::sum, graph::cast(std::move(x), total_type(type)), over);
  case Reduction::prod:
    return fold(Reducer::prod, graph::cast(std::move(x), total_type(type)), over);
  case Reduction::mean: {
    if (sums_exactly(type, 1, over))
      return ops::cast(exact_sum(x, over), DType::float64) / over.count;
    Value mean = fold(Reducer::mean, graph::cast(std::move(x), mean_type(type)), over);
    return over.count == 0 ? mean / 0 : mean;
  }
  case Reduction::min: return fold(Reducer::min, std::move(x), over);
  case Reduction::max: return fold(Reducer::max, std::move(x), over);
  case Reduction::argmin: return fold(Reducer::argmin, std::move(x), over);
  case Reduction::argmax: return fold(Reducer::argmax, std::move(x), over);
  case Reduction::any: return truth(Reducer::max, std::move(x), over);
  case Reduction::all: return truth(Reducer::min, std::move(x), over);
  case Reduction::count_nonzero:
    return fold(Reducer::sum, graph::cast(graph::cast(std::move(x), DType::boolean), DType::int64),
                over);
  case Reduction::var: return spread(x, over, ddof, false);
  case Reduction::stddev: return spread(x, over, ddof, true);
  default: return euclidean_norm(x, over);
  }
}

} // namespace

Value reduced(Reduction reduction, Value x, const Over& over) {
  const ops::Reduced axes(name_of(reduction), x->shape, over);
  const bool chooses = reduction == Reduction::min || reduction == Reduction::max ||
                       reduction == Reduction::argmin || reduction == Reduction::argmax;
  if (axes.count == 0 && chooses)
    fail<ValueError>("{}: there is nothing to choose from in shape {}", name_of(reduction),
                     text(x->shape));
  if (reduction >= Reduction::norm && graph::is_observed(x))
    return graph::observe(whole::Statistic{reduction, axes.axes, over.ddof}, {x},
                          [&] { return reduced(reduction, x, over); });
  const DType type = reduced_type(reduction, x->type);
  Value result = compose(reduction, std::move(x), axes, over.ddof);
  return graph::sealed(graph::cast(std::move(result), type));
}

} // namespace afx::detail
