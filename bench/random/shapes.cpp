#include "shapes.hpp"

#include <algorithm>
#include <numeric>

namespace bench::random {
namespace {

/// Near 2 to the power of `bits`, unless it is thin.
int64_t draw_extent(Dice& dice, int bits, bool is_round) {
  if (dice.one_in(5)) return dice.pick({2, 3, 3, 4, 5, 8, 10, 16});
  const int64_t power = int64_t{1} << std::clamp(bits + dice.below(5) - 2, 2, 20);
  if (is_round) return dice.one_in(4) ? power / 2 * 3 : power;
  return (power * (70 + dice.below(70)) / 100) | 1;
}

} // namespace

Shape draw_shape(Dice& dice) {
  const int rank = dice.weighted<int>({{2, 1}, {9, 2}, {5, 3}, {3, 4}, {1, 5}});
  const int bits = 22 + dice.below(7);
  const bool is_round = dice.one_in(2);
  const int filler = dice.one_in(2) ? 0 : dice.below(rank); // The axis that makes up the size.
  Shape shape;
  for (int axis = 0; axis < rank; ++axis)
    shape.push_back(axis == filler ? 1 : draw_extent(dice, bits / rank, is_round));
  const int64_t rest = std::max<int64_t>((int64_t{1} << bits) / shape.elements(), 2);
  if (!is_round) return with_extent(shape, filler, rest | 1);
  return with_extent(shape, filler, rest < 64 ? rest : rest / 32 * 32);
}

Shape shrunk(Shape shape, int64_t shrink) {
  const int64_t wanted = shape.elements() / shrink;
  while (2 * shape.elements() > 3 * wanted) {
    int64_t& longest = shape[static_cast<int>(std::ranges::max_element(shape) - shape.begin())];
    if (longest < 12) break;
    longest = (longest / 2) | (longest % 2);
  }
  return shape;
}

Shape draw_axes(Dice& dice, int rank) {
  if (dice.one_in(3)) return rank - 1;
  if (dice.one_in(2)) return dice.below(rank);
  const int mask = 1 + dice.below((1 << rank) - 1);
  Shape axes;
  for (int axis = 0; axis < rank; ++axis)
    if ((mask >> axis & 1) != 0) axes.push_back(axis);
  return axes;
}

Shape draw_permutation(Dice& dice, int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  while (std::ranges::is_sorted(axes))
    for (int last = rank - 1; last > 0; --last) std::swap(axes[last], axes[dice.below(last + 1)]);
  return axes;
}

} // namespace bench::random
