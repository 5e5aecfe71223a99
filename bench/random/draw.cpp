#include "draw.hpp"

#include "operands.hpp"
#include "shapes.hpp"

#include <algorithm>

namespace bench::random {
namespace {

using afx::detail::Category;

/// A formula that grows by one step at a time. It follows the size of its values roughly, to avoid
/// what no user would write: the sine of a huge sum, or the sum of values with their mean removed.
class Draft {
public:
  Draft(Dice& dice, int64_t shrink) : dice_(dice) {
    const Shape shape = shrunk(draw_shape(dice), shrink);
    const DType type = draw_type(dice);
    x_ = shape.ndim() > 1 && dice.one_in(10) ? draw_outer(dice, type, shape)
                                             : draw_operand(dice, type, shape);
    is_large_ = !is_inexact(type);
    for (int steps = 1 + dice.below(5); steps > 0 && rank() > 0; --steps) step();
  }

  const Ref& formula() const { return x_; }

private:
  void step() {
    (this->*dice_.weighted<void (Draft::*)()>({{7, &Draft::combine},
                                               {3, &Draft::with_number},
                                               {4, &Draft::function},
                                               {2, &Draft::choose},
                                               {1, &Draft::change_type},
                                               {6, &Draft::reduction},
                                               {3, &Draft::normalize},
                                               {1, &Draft::scan},
                                               {2, &Draft::neighbours},
                                               {2, &Draft::view},
                                               {1, &Draft::join}}))();
  }

  int rank() const { return x_->shape.ndim(); }
  bool holds(Category kind) const { return category(x_->type) == kind; }
  void make_inexact() {
    if (!is_inexact(x_->type)) x_ = convert(x_, DType::float32);
  }
  void make_numeric() {
    if (holds(Category::boolean)) make_inexact();
  }
  void make_ordered() {
    if (holds(Category::complex)) x_ = apply(Op::abs, {x_});
    make_numeric();
  }
  /// A long sum would overflow in float16.
  void prepare_sum() {
    if (x_->type == DType::float16) x_ = convert(x_, DType::float32);
    is_large_ = true;
  }
  Ref constant() {
    return is_inexact(x_->type) ? number(dice_.pick({0.25, 0.5, 0.9}))
                                : number(dice_.pick({3, 7, 50}));
  }
  Ref partner() {
    return dice_.one_in(2) ? draw_broadcast(dice_, x_->type, x_->shape)
                           : draw_operand(dice_, x_->type, x_->shape);
  }

  void combine() {
    make_numeric();
    Op op = dice_.weighted<Op>(
        {{4, Op::add}, {2, Op::subtract}, {4, Op::multiply}, {1, Op::divide}, {1, Op::maximum}});
    if (op == Op::divide && holds(Category::integer)) op = Op::bitwise_xor;
    if (op == Op::maximum && holds(Category::complex)) op = Op::multiply;
    x_ = apply(op, {x_, op == Op::divide ? apply(Op::add, {partner(), number(1)}) : partner()});
    is_signed_ |= op == Op::subtract;
    is_centred_ |= op == Op::subtract;
  }

  void with_number() {
    make_numeric();
    const Op op =
        holds(Category::integer)
            ? dice_.pick({Op::add, Op::multiply, Op::bitwise_and, Op::mod, Op::floor_divide})
            : dice_.pick({Op::add, Op::multiply, Op::multiply, Op::divide, Op::pow});
    x_ = apply(op, {x_, op == Op::pow ? number(dice_.pick({2, 3})) : constant()});
  }

  void function() {
    make_inexact();
    Op op = is_large_ ? dice_.pick({Op::sqrt, Op::log1p, Op::abs})
                      : dice_.pick({Op::exp, Op::exp, Op::tanh, Op::sin, Op::cos, Op::erf, Op::sqrt,
                                    Op::log1p, Op::square, Op::square});
    if (holds(Category::complex))
      op = dice_.pick({Op::abs, Op::conj, is_large_ ? Op::real : Op::exp});
    if (is_signed_ && (op == Op::sqrt || op == Op::log1p)) x_ = apply(Op::abs, {x_});
    x_ = apply(op, {x_});
    is_signed_ |= op == Op::sin || op == Op::cos;
    is_large_ |= op == Op::exp;
  }

  void choose() {
    make_ordered();
    const Op test = dice_.pick({Op::less, Op::greater});
    const Ref mask = apply(test, {x_, dice_.one_in(2) ? constant() : partner()});
    if (dice_.one_in(3)) x_ = mask;
    else x_ = apply(Op::where, {mask, x_, dice_.one_in(2) ? number(0) : partner()});
  }

  void change_type() {
    make_ordered();
    if (x_->type != DType::float32) x_ = convert(x_, DType::float32);
    else if (is_large_) x_ = convert(x_, DType::float64);
    else if (dice_.one_in(2)) x_ = convert(x_, dice_.pick({DType::float16, DType::bfloat16}));
    else {
      x_ =
          convert(apply(Op::multiply, {x_, number(100)}), dice_.pick({DType::uint8, DType::int32}));
      is_large_ = true;
    }
  }

  void reduction() {
    using enum Reduction;
    Shape axes = draw_axes(dice_, rank());
    Reduction how = dice_.weighted<Reduction>(
        {{7, sum}, {3, mean}, {3, max}, {1, min}, {2, var}, {2, norm}, {2, argmax}, {1, any}});
    if (holds(Category::boolean)) how = dice_.pick({any, all, count_nonzero, mean});
    else if (is_centred_ && (how == sum || how == mean)) x_ = apply(Op::square, {x_});
    else if (how == max || how == min || how == argmax || how == any) make_ordered();
    if (how == any && !holds(Category::boolean)) x_ = apply(Op::greater, {x_, constant()});
    if (how == argmax) axes = axes[0];
    if (how == sum) prepare_sum();
    is_large_ |= how == norm || how == argmax || how == count_nonzero;
    is_centred_ = false;
    x_ = reduce(how, x_, axes, dice_.one_in(5) ? Axes::kept : Axes::dropped);
  }

  void normalize() {
    using enum Reduction;
    make_inexact();
    const Shape axes = draw_axes(dice_, rank());
    const Reduction how = holds(Category::complex)
                              ? dice_.pick({mean, norm})
                              : dice_.pick({mean, max, norm, is_signed_ ? stddev : sum});
    const bool subtracts = how == mean || how == max;
    if (how == sum) prepare_sum();
    x_ = apply(subtracts ? Op::subtract : Op::divide, {x_, reduce(how, x_, axes, Axes::reused)});
    is_signed_ |= subtracts;
    is_centred_ |= how == mean;
  }

  void scan() {
    if (is_centred_ && is_inexact(x_->type)) x_ = apply(Op::abs, {x_});
    prepare_sum();
    x_ = running_sum(x_, dice_.below(rank()));
  }

  /// A difference or a sum of shifted slices, or of a rolled copy.
  void neighbours() {
    make_numeric();
    const int axis = dice_.below(rank());
    // The difference of two running sums would be mostly rounding.
    const Op op = dice_.one_in(2) || is_large_ ? Op::add : Op::subtract;
    const int shift = dice_.pick({1, 1, 2});
    const int64_t count = x_->shape[axis] - shift;
    if (dice_.one_in(3) || count < 2)
      x_ = apply(x_->shape[axis] > 1 ? op : Op::add, {x_, rolled(x_, 1, axis)});
    else x_ = apply(op, {sliced(x_, axis, shift, count), sliced(x_, axis, 0, count)});
    is_signed_ |= op == Op::subtract;
    is_centred_ |= op == Op::subtract;
  }

  void view() {
    const int axis = dice_.below(rank());
    if (rank() == 1 || dice_.one_in(4)) {
      x_ = dice_.one_in(2) ? flipped(x_, axis) : rolled(x_, dice_.pick({-1, 1, 5}), axis);
      return;
    }
    if (!dice_.one_in(4)) x_ = permuted(x_, draw_permutation(dice_, rank()));
    if (x_->form == Term::Form::view && dice_.one_in(2)) return;
    const int64_t rows = rank() == 2 ? 1 : x_->shape[0];
    const int64_t columns = x_->shape.elements() / rows;
    x_ = reshaped(x_, rank() == 2 ? Shape(columns) : Shape(rows, columns));
  }

  void join() {
    make_numeric();
    const Ref other = draw_operand(dice_, x_->type, x_->shape);
    if (rank() < 5 && dice_.one_in(3)) x_ = stacked(x_, other, dice_.below(rank() + 1));
    else x_ = concatenated(x_, other, dice_.below(rank()));
  }

  Dice& dice_;
  Ref x_;
  bool is_large_ = false;   ///< Its values may be far above 1.
  bool is_signed_ = false;  ///< They may be negative.
  bool is_centred_ = false; ///< They may cancel in a sum.
};

bool is_acceptable(const Term& formula) {
  int inputs = 0;
  int operations = 0;
  bool computes = false; // Views alone cost nothing.
  int64_t largest = 0;
  for (const Term* term : terms_of(formula)) {
    using enum Term::Form;
    inputs += term->form == input ? 1 : 0;
    operations += term->operands.empty() ? 0 : 1;
    computes |= !term->operands.empty() && term->form != view && term->form != slice;
    largest = std::max(largest, term->bytes());
  }
  return inputs <= 4 && operations <= 8 && computes && largest >= 64 << 20 && largest <= 256 << 20;
}

} // namespace

Ref draw_formula(int64_t number, int64_t shrink) {
  // Drafts are judged at full size, so that a number means the same formula at any size.
  for (Dice dice(number);;) {
    Dice again = dice;
    if (is_acceptable(*Draft(dice, 1).formula())) return Draft(again, shrink).formula();
  }
}

} // namespace bench::random
