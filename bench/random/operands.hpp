#pragma once

// The ways in which inputs enter a formula. Only an input is ever gathered or cut down, so that no
// formula computes values that it does not use.

#include "dice.hpp"
#include "term.hpp"

namespace bench::random {

DType draw_type(Dice& dice);
/// An input, or a view or a gather of one, with exactly this shape.
Ref draw_operand(Dice& dice, DType type, const Shape& shape);
/// An input that broadcasts to this shape, such as a row or a column.
Ref draw_broadcast(Dice& dice, DType type, const Shape& shape);
/// Two smaller inputs, combined into this shape of two or more axes.
Ref draw_outer(Dice& dice, DType type, const Shape& shape);

} // namespace bench::random
