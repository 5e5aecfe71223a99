#pragma once

#include "dice.hpp"
#include "term.hpp"

namespace bench::random {

/// Round, odd or thin, of one to five axes and about 4M to 256M elements.
Shape draw_shape(Dice& dice);
/// With about 1/shrink of the elements. Long axes shrink first, and odd ones stay odd.
Shape shrunk(Shape shape, int64_t shrink);
/// Some of the axes, in order: at least one.
Shape draw_axes(Dice& dice, int rank);
/// Any order of two or more axes but their own.
Shape draw_permutation(Dice& dice, int rank);

} // namespace bench::random
