#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "support/number.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/product.hpp>
#include <afx/ops/distributions.hpp>
#include <afx/ops/sort.hpp>
#include <afx/transforms/derivatives.hpp>

#include <cfloat>

namespace afx {

using namespace ops;
using detail::Stream;

namespace {

/// Doubles on (0, 1).
Value open_uniform(const Shape& shape, Stream stream, Device device) {
  const Value bits = cast(random_words(shape, stream, device) >> 12, DType::int64);
  return (cast(bits, DType::float64) + 0.5) * 0x1p-52;
}

/// The greatest of these has the chances `softmax(logits)`, and so have the next among the rest.
Value with_gumbel_noise(const Value& logits, Stream stream) {
  return cast(logits, DType::float64) -
         log(0 - log(open_uniform(logits->shape, stream, logits->device)));
}

Value weighted_choice(const Value& given, const Shape& shape, bool replace, Stream stream) {
  if (is_complex(given->type)) throw ValueError("choice: the chances are complex");
  Value p = cast(given, DType::float64);
  const Value greatest = fold_all(ir::Reducer::max, p);
  p = fails_if<ValueError>(p / greatest, ~(p >= 0) | ~isfinite(greatest) | (greatest == 0),
                           "choice: the chances must be finite, not negative, and not all zero");
  if (replace) {
    const Value ends = running(ir::Reducer::sum, p, 0);
    const Value point = open_uniform(shape, stream, p->device) * slice_at(ends, 0, p->size() - 1);
    return minimum(insertion_points(ends, point, Side::left), p->size() - 1);
  }
  const auto [keys, positions] =
      detail::greatest(with_gumbel_noise(log(p), stream), shape.elements(), 0);
  return fails_if<ValueError>(graph::reshape(positions, shape), isinf(keys),
                              "choice: too few chances are above zero to draw without replacement");
}

} // namespace

Value detail::chosen_positions(int64_t count, const Shape& shape, const Choice& how, Stream stream,
                               Device device) {
  require_valid("choice", shape);
  if (count < 0 ||
      count < (how.replace ? std::min<int64_t>(shape.elements(), 1) : shape.elements()))
    fail<ValueError>("choice: shape {} cannot be drawn from {} values{}", text(shape), count,
                     how.replace ? "" : " without replacement");
  const Value& p = how.p.value;
  if (p.get() != nullptr && p->shape != Shape(count))
    fail<ShapeError>("choice: chances of shape {} do not suit {} values", text(p->shape), count);
  if (shape.elements() == 0) return ops::zeros(DType::int64, shape, device);
  if (p.get() != nullptr) return graph::sealed(weighted_choice(p, shape, how.replace, stream));
  if (how.replace) return random_integers(DType::int64, 0, count, shape, stream, device);
  require_valid("choice", count);
  return graph::reshape(greatest(random_words(count, stream, device), shape.elements(), 0).second,
                        shape);
}

Value detail::chosen_rows(const Value& x, const Shape& shape, const Choice& how, Stream stream) {
  const int64_t count = x->shape[checked_axis("choice", 0, x->shape)];
  return graph::sealed(gathered(x, 0, chosen_positions(count, shape, how, stream, x->device)));
}

Value detail::chosen_by_logits(const Value& logits, Axis axis, Stream stream) {
  const int along = checked_axis("categorical", axis.index, logits->shape);
  if (logits->shape[along] == 0)
    fail<ValueError>("categorical: there is nothing to choose from in shape {}",
                     text(logits->shape));
  // Huge logits would swallow the noise.
  const Value top = fold_along(along, ir::Reducer::max, logits);
  const Value wide = ops::cast(logits, DType::float64);
  const Value keys = with_gumbel_noise(ops::where(wide == top, 0, wide - top), stream);
  return graph::sealed(fails_if<ValueError>(fold_along(along, ir::Reducer::argmax, keys, false),
                                            ~(top > -INFINITY),
                                            "categorical: a line has NaN, or only minus infinity"));
}

// By Cholesky's factor, which has a derivative at equal eigenvalues too, if there is one.
Value detail::correlated_normals(const Value& mean, const Value& covariance, const Shape& shape,
                                 Stream stream) {
  const char* name = "multivariate_normal";
  const int64_t n = mean->size();
  if (mean->shape.ndim() != 1 || covariance->shape != Shape(n, n))
    fail<ShapeError>("{}: shapes {} and {} are not (n,) and (n, n)", name, text(mean->shape),
                     text(covariance->shape));
  graph::require_same_device(name, mean->device, covariance->device);
  Value noise = normal(mean->type, joined(shape, n), stream, mean->device);
  if (noise->size() == 0) return noise;

  const double slack = mean->type == DType::float32 ? 1e-4 : 1e-8;
  const Value size = fold_all(ir::Reducer::max, ops::abs(covariance));
  const Value symmetric =
      fails_if<ValueError>(covariance * 0.5 + transposed(covariance, false) * 0.5,
                           ~(ops::abs(covariance - transposed(covariance, false)) <= slack * size),
                           fmt::format("{}: the covariance is not symmetric and finite", name));
  const Outcome definite = cholesky_factor(symmetric, Choices(with_status));
  Value factor = definite[0];
  if (!holds_for_all(definite[1] == 0)) {
    const Outcome spectrum = eigh_factors(symmetric, true, Choices());
    factor = fails_if<ValueError>(
        spectrum[1] * ops::sqrt(ops::maximum(spectrum[0], 0)), spectrum[0] < -slack * size,
        fmt::format("{}: the covariance has a negative eigenvalue", name));
  }
  return graph::sealed(mean + product(noise, transposed(factor, false)));
}

Value detail::exponential_variates(DType type, const Shape& shape, Stream stream) {
  return graph::sealed(
      ops::cast(0 - ops::log(open_uniform(shape, stream, default_device())), type));
}

Value detail::variates(Op op, DType type, const Source& parameter, const Shape& shape,
                       Stream stream) {
  const bool is_gamma = op == Op::gamma_variate;
  // A count must fit its type, ten deviations above the mean too.
  const double top =
      is_gamma ? DBL_MAX : std::min(number_as<double>(cast_number(DBL_MAX, type)), 0x1p52);
  const double limit = is_gamma ? top : top - 10 * std::sqrt(top);
  const std::string refusal =
      is_gamma ? "rand_gamma: k must be finite, and not negative"
               : fmt::format("rand_poisson: a rate must be from 0 to {:.3g}", limit);
  Value own;
  if (parameter.is_plain()) {
    const auto number = number_as<double>(parameter.number);
    if (std::isnan(number) || number < 0 || number > limit) throw ValueError(refusal);
    own = graph::constant(number, {}, default_device());
  } else {
    own = ops::cast(is_gamma ? parameter.value : held_constant(parameter.value), DType::float64);
    own = fails_if<ValueError>(own, ~((own >= 0) & (own <= limit)), refusal);
  }
  return graph::sealed(
      ops::cast(ops::apply(op, {own, open_uniform(shape, stream, own->device)}), type));
}

Array<std::int64_t> choice(std::int64_t count, const Shape& shape, const Choice& how,
                           detail::Stream rng) {
  return detail::like<Array<std::int64_t>>(
      detail::chosen_positions(count, shape, how, rng, default_device()));
}

Array<std::int64_t> choice(std::int64_t count, const Shape& shape, Rng& rng) {
  return choice(count, shape, Choice(), rng);
}

} // namespace afx
