#include "ops/compose.hpp"

#include <afx/ops/reduce.hpp>

#include <algorithm>

namespace afx::detail {
namespace {

using graph::apply;
using ir::Reducer;
using ops::fold;

const char* name_of(Reduction reduction) {
  constexpr std::array names{"sum", "prod", "mean",          "min",  "max", "argmin", "argmax",
                             "any", "all",  "count_nonzero", "norm", "var", "stddev"};
  return names[static_cast<std::size_t>(reduction)];
}

Value squared_magnitude(Value x) {
  x = ops::widened(std::move(x));
  if (!is_complex(x->type)) return apply(Op::square, {x});
  return apply(Op::add, {apply(Op::square, {apply(Op::real, {x})}),
                         apply(Op::square, {apply(Op::imag, {x})})});
}

Value truth(Reducer reducer, Value x, const ops::Reduced& over) {
  if (over.count == 0) return graph::constant(reducer == Reducer::min, over.shape, x->device);
  return fold(reducer, graph::cast(std::move(x), DType::boolean), over);
}

/// The sum of squared deviations from the mean, in double.
Value spread(const Value& x, const ops::Reduced& over) {
  if (!is_complex(x->type))
    return apply(Op::imag, {fold(Reducer::moments, graph::cast(x, mean_type(x->type)), over)});
  return apply(Op::add, {spread(apply(Op::real, {x}), over), spread(apply(Op::imag, {x}), over)});
}

Value compose(Reduction reduction, Value x, const ops::Reduced& over, double ddof) {
  const DType type = x->type;
  switch (reduction) {
  case Reduction::sum: return fold(Reducer::sum, graph::cast(std::move(x), total_type(type)), over);
  case Reduction::prod:
    return ops::product_by(
        graph::cast(std::move(x), total_type(type)),
        [&](Reducer how, const Value& values) { return fold(how, values, over); });
  case Reduction::mean:
    return apply(Op::divide, {fold(Reducer::sum, graph::cast(std::move(x), mean_type(type)), over),
                              over.count});
  case Reduction::min: return fold(Reducer::min, std::move(x), over);
  case Reduction::max: return fold(Reducer::max, std::move(x), over);
  case Reduction::argmin: return fold(Reducer::argmin, std::move(x), over);
  case Reduction::argmax: return fold(Reducer::argmax, std::move(x), over);
  case Reduction::any: return truth(Reducer::max, std::move(x), over);
  case Reduction::all: return truth(Reducer::min, std::move(x), over);
  case Reduction::count_nonzero:
    return fold(Reducer::sum, graph::cast(graph::cast(std::move(x), DType::boolean), DType::int64),
                over);
  case Reduction::var:
    return apply(Op::divide,
                 {spread(x, over), std::max(static_cast<double>(over.count) - ddof, 0.0)});
  case Reduction::stddev:
    return apply(Op::sqrt, {compose(Reduction::var, std::move(x), over, ddof)});
  default:
    return apply(
        Op::sqrt,
        {fold(Reducer::sum, squared_magnitude(graph::cast(std::move(x), mean_type(type))), over)});
  }
}

} // namespace

Value reduced(Reduction reduction, Value x, const Over& over) {
  const ops::Reduced axes(name_of(reduction), x->shape, over);
  if (axes.count == 0 && reduction >= Reduction::min && reduction <= Reduction::argmax)
    fail<ValueError>("{}: there is nothing to choose from in shape {}", name_of(reduction),
                     text(x->shape));
  const DType type = reduced_type(reduction, x->type);
  Value result = compose(reduction, std::move(x), axes, over.ddof);
  return graph::sealed(graph::cast(std::move(result), type));
}

} // namespace afx::detail
