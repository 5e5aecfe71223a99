// The back ends sort only lines of unsigned keys.

#include "lower/routes.hpp"
#include "support/number.hpp"

#include <afx/ops/view.hpp>

namespace afx::lower {
namespace {

/// A one-to-one map from elements to unsigned integers in the same order.
class Keys {
public:
  explicit Keys(DType type)
      : type_(type), key_(detail::integer_type(std::max(size_of(type), 4), false)),
        sign_(std::uint64_t{1} << (8 * size_of(key_) - 1)) {}

  Value of(const Value& x) const {
    if (!is_inexact(type_))
      return is_signed_integer(type_) ? cast(x, key_) ^ sign_ : graph::copy(cast(x, key_));
    const Value bits = graph::bit_cast(widened(x), key_);
    return where(isnan(x), sign_ + (sign_ - 1), where(bits >= number(sign_), ~bits, bits ^ sign_));
  }

  /// The two zeros get one key.
  Value of_equals(const Value& x) const { return of(is_inexact(type_) ? x + 0 : x); }

  Value elements(const Value& keys) const {
    if (!is_inexact(type_)) return cast(is_signed_integer(type_) ? keys ^ sign_ : keys, type_);
    return cast(graph::bit_cast(where(keys >= number(sign_), keys ^ sign_, ~keys),
                                promote(type_, DType::float32)),
                type_);
  }

private:
  Number number(std::uint64_t value) const { return cast_number(value, key_); }

  DType type_;
  DType key_;
  std::uint64_t sign_;
};

/// Swaps an axis with the last.
Value swapped(Value x, int axis) {
  Shape axes;
  for (int i = 0; i < x->shape.ndim(); ++i) axes.push_back(i);
  std::swap(axes[axis], axes[axes.ndim() - 1]);
  return detail::permuted(std::move(x), axes);
}

} // namespace

Value route(const composite::Sort& call, const Inputs& inputs) {
  using enum composite::Sort::Gives;
  const Keys keys(inputs[0]->type);
  const Value lines = swapped(inputs[0], call.axis);
  const auto sort = [](Value unsorted, bool with_origins) {
    return graph::solve({.routine = ir::Routine::sort, .vectors = with_origins},
                        {std::move(unsorted)})[with_origins ? 1 : 0];
  };
  if (call.gives == values)
    return swapped(graph::sealed(keys.elements(sort(keys.of(lines), false))), call.axis);
  const Value origins =
      sort(call.gives == order ? keys.of_equals(lines) : ~keys.of_equals(lines), true);
  return swapped(graph::sealed(cast(origins, DType::int64)), call.axis);
}

} // namespace afx::lower
