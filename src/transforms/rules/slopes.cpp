// The derivatives of the rows of the operation table.

#include "transforms/rules/slopes.hpp"

#include "support/number.hpp"
#include "transforms/rules/rules.hpp"

#include <numbers>

namespace afx::transforms {
namespace {

class Slopes {
public:
  Slopes(const Application& at, int operand, Formula d, Direction direction)
      : op_(at.op), x_(at.operands[0]), y_(at.operands[1]), z_(at.result),
        own_(at.operands[operand]), other_(at.operands[operand == 0 ? 1 : 0]), operand_(operand),
        d_(d), is_forward_(direction == Direction::forward) {}

  Formula result() const {
    using enum Op;
    using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2;
    const Formula x = x_;
    const Formula y = y_;
    const Formula z = z_;
    const bool is_first = operand_ == 0;
    // clang-format off
    switch (op_) {
    case cast: case add: return d_;
    case subtract:  return is_first ? d_ : -d_;
    case negative:  return -d_;
    case where:     return operand_ == 1 ? f(where, x, d_, 0) : f(where, x, 0, d_);
    case multiply: case chain_multiply: return times(other_);
    case divide: case chain_divide:     return is_first ? over(y) : -over(y, times(z));
    case fma:       return operand_ == 2 ? d_ : times(other_);
    case fmod: case mod: return is_first ? d_ : -times(f(round, (x - z) / y));
    case square:    return times(x * 2);
    case pow:       return times(is_first ? f(chain_multiply, y, f(pow, x, y - 1))
                                          : f(chain_multiply, z, f(log, f(where, x == 0, 1, x))));
    case sqrt:      return over(z * 2);
    case cbrt:      return over(f(square, z) * 3);
    case hypot:     return times(over_hypot(own_));
    case exp:       return times(z);
    case exp2:      return times(z * ln2);
    case expm1:     return times(f(exp, x));
    case log:       return over(x);
    case log2:      return over(x * ln2);
    case log10:     return over(x * ln10);
    case log1p:     return over(x + 1);
    case sigmoid:   return times(z * f(sigmoid, -x));
    case logaddexp: return times(f(sigmoid, f(where, (x == y) & f(isinf, x), 0, own_ - other_)));
    case sin:       return times(f(cos, x));
    case cos:       return -times(f(sin, x));
    case tan:       return times(f(square, z) + 1);
    case asin:      return over(f(sqrt, (1 - x) * (1 + x)));
    case acos:      return -over(f(sqrt, (1 - x) * (1 + x)));
    case atan:      return over(f(square, x) + 1);
    case atan2:     return over(f(hypot, x, y), times(f(chain_divide, is_first ? y : -x, f(hypot, x, y))));
    case sinh:      return times(f(cosh, x));
    case cosh:      return times(f(sinh, x));
    case tanh:      return is_real() ? over(f(square, f(cosh, x))) : times((1 - z) * (1 + z));
    case asinh:     return over(is_real() ? f(hypot, x, 1) : f(sqrt, f(square, x) + 1));
    case acosh:     return over(f(sqrt, x - 1) * f(sqrt, x + 1));
    case atanh:     return over((1 - x) * (1 + x));
    case erf:       return times(f(exp, -f(square, x)) * (2 * inv_sqrtpi));
    case erfc:      return times(f(exp, -f(square, x)) * (-2 * inv_sqrtpi));
    case lgamma:    return times(f(polygamma, 0, x));
    case tgamma:    return times(z * f(polygamma, 0, x));
    case erfinv:    return times(f(exp, f(square, z)) * (0.5 / inv_sqrtpi));
    case polygamma: return is_first ? Formula() : times(f(polygamma, x + 1, y));
    case maximum:   return share_of_extreme(own_ > other_);
    case minimum:   return share_of_extreme(other_ > own_);
    case copysign:  return is_first ? times(f(sign, x) * f(copysign, 1, y)) : Formula();
    case nextafter: return is_first ? d_ : Formula();
    case scalbn:    return is_first ? f(scalbn, d_, y) : Formula();
    case floor: case ceil: case trunc: case round: case floor_divide: case exponent: return {};
    case abs: case sign: case conj: case real: case imag: case join_parts:
      return is_real() ? of_real_parts() : of_complex_parts();
    default: refuse_derivative(info(op_).name);
    }
    // clang-format on
  }

private:
  template <class... Parts> static Formula f(Op op, Parts... operands) {
    return formula(op, {Part(operands)...});
  }

  bool is_real() const { return !is_complex(own_.type()); }

  /// A plain number that is finite and not zero needs no care, and the planner can fold it.
  Formula scaled(Op plain, Op careful, Formula d, Formula slope) const {
    const Number* number = slope.owner->number_in(slope);
    const double size = number != nullptr ? std::abs(number_as<std::complex<double>>(*number)) : 0;
    if (!is_forward_ && is_complex(slope.type())) slope = f(Op::conj, slope);
    return f(size > 0 && std::isfinite(size) ? plain : careful, d, slope);
  }
  Formula times(Formula slope) const { return scaled(Op::multiply, Op::chain_multiply, d_, slope); }
  Formula over(Formula divisor) const { return over(divisor, d_); }
  Formula over(Formula divisor, Formula d) const {
    return scaled(Op::divide, Op::chain_divide, d, divisor);
  }

  /// An operand over the hypot of both, which may overflow where that of their halves does not.
  Formula over_hypot(Formula side) const {
    const Formula scale = 1 - transforms::cast(f(Op::abs, side) > 1, side.type()) * 0.5;
    return f(Op::where, f(Op::isinf, side), f(Op::sign, side),
             f(Op::chain_divide, side * scale, f(Op::hypot, x_ * scale, y_ * scale)));
  }

  /// Equal operands share it, and a NaN takes all.
  Formula share_of_extreme(Formula wins) const {
    const Formula share = transforms::cast(wins | f(Op::isnan, own_), own_.type());
    return times(f(Op::where, x_ == y_, 0.5, share));
  }

  Formula of_real_parts() const {
    if (op_ == Op::abs) return times(f(Op::sign, x_));
    return op_ == Op::conj || op_ == Op::real ? d_ : Formula();
  }

  /// These are not holomorphic, so the two directions differ.
  Formula of_complex_parts() const {
    const auto along = [&](Formula unit) {
      return f(Op::real, f(Op::chain_multiply, d_, f(Op::conj, unit)));
    };
    const auto times_i = [&] { return f(Op::join_parts, 0, transforms::cast(d_, own_.type())); };
    switch (op_) {
    case Op::conj: return f(Op::conj, d_);
    case Op::real: return f(Op::real, d_);
    case Op::imag: return is_forward_ ? f(Op::imag, d_) : times_i();
    case Op::abs:
      return is_forward_ ? along(f(Op::sign, x_)) : f(Op::chain_multiply, d_, f(Op::sign, x_));
    case Op::sign:
      return f(Op::where, x_ == 0, 0, f(Op::chain_divide, d_ - z_ * along(z_), f(Op::abs, x_)));
    default: return operand_ == 0 ? f(Op::real, d_) : is_forward_ ? times_i() : f(Op::imag, d_);
    }
  }

  Op op_;
  Formula x_;
  Formula y_;
  Formula z_;
  Formula own_;
  Formula other_;
  int operand_;
  Formula d_;
  bool is_forward_;
};

} // namespace

Formula carried(const Application& at, int operand, Formula d, Direction direction) {
  return Slopes(at, operand, d, direction).result();
}

} // namespace afx::transforms
