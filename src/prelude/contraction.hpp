#pragma once

// What the back ends' schedules for a contraction have in common. ir/contraction.hpp describes such
// a kernel.

#include "prelude/paired.hpp"

namespace afx::prelude {

template <class... Items> struct List {
  static constexpr int size = sizeof...(Items);

  template <class Visit> static AFX_INLINE void each([[maybe_unused]] Visit visit) {
    (visit(Items{}), ...);
  }
};

/// How much of a tile its mask lets through.
enum class Visibility : u8 { hidden, mixed, shown };

/// The tiles that a sweep visits.
enum class TileSet : u8 { visible, hidden, all };

AFX_INLINE bool visits(TileSet tiles, Visibility visibility) {
  return tiles == TileSet::all || (tiles == TileSet::hidden) == (visibility == Visibility::hidden);
}

/// The greatest score of a row so far, and a base for totals of `exp(score - base())`. The base
/// follows only when it has fallen well behind, so that the totals are seldom rescaled.
template <class T> struct RunningMaximum {
  static constexpr T margin = 3;
  T value = lowest<T>();
  T level = lowest<T>();

  /// While all scores are minus infinity, their exponentials must be 0 and not NaN.
  AFX_INLINE T base() const { return level == lowest<T>() ? 0 : level; }
  AFX_INLINE void take(T score) { value = Greatest::combine(value, score); }
  AFX_INLINE bool is_behind() const { return value > level + margin; }

  /// Returns the factor for the totals.
  AFX_INLINE T catch_up() {
    const T earlier = level;
    level = value;
    return exp(earlier - base());
  }
  /// Likewise, at the end of the row. It is NaN if `score - value` is NaN for the greatest score.
  AFX_INLINE T finish() { return catch_up() + subtract(value, value); }
};

/// The total of such exponentials. They are positive and bounded, so a double holds it well enough.
template <class T> struct ExponentialSum : Fold<T, Adding, double> {
  AFX_INLINE void scale_by(T factor) { this->value *= factor; }
};

// Whether a total stays as it is, however often it takes a term.
template <class T, class How, class Wide>
AFX_INLINE bool is_inert(const Fold<T, How, Wide>& total, T term) {
  if constexpr (same<How, Adding>) return term == 0;
  else return How::combine(total.value, term) == total.value;
}
AFX_INLINE bool is_inert(const Sum<double>& /*total*/, double term) { return term == 0; }
AFX_INLINE bool is_inert(const PairedSum<float>& /*total*/, float term) { return term == 0; }
template <class T, class How> AFX_INLINE bool is_inert(const Position<T, How>& total, T term) {
  return !total.loses_to(term, 0);
}

/// Whether the hidden tiles of a row would change nothing, after its visible ones have given these
/// totals. The planner has made sure that all hidden points of a row have the same terms, or that
/// none has greater ones than a product at one of its bounds would give.
template <class K, int W>
AFX_INLINE bool can_skip_hidden(const typename K::Args& a, typename K::At row,
                                typename K::Totals totals) {
  typename K::template Lanes<W> x{};
  row.count = 1;
  bool can_skip = K::are_factors_finite(a);
  for (int sign = -1; sign <= 1; sign += 2) {
    x.products[0][0] = sign * K::bound(a);
    K::template score<Visibility::hidden, W>(a, row, x, 0);
    K::template terms<Visibility::hidden, W>(a, row, totals, x, 0);
    if constexpr (K::has_maximum) can_skip &= x.score[0] <= totals.maximum.value;
    totals.each(x, [&](auto& total, auto& terms) { can_skip &= is_inert(total, terms[0]); });
    K::WeightedSums::each([&](auto sum) { can_skip &= x.weights[sum.index][0] == 0; });
  }
  return can_skip;
}

/// The indices of an item of the batch, with all the others 0.
template <class K> AFX_INLINE typename K::At item_at(const typename K::Args& a, i64 item) {
  typename K::At at{};
  auto rest = static_cast<typename K::Index>(item);
  AFX_UNROLL
  for (int axis = K::row_axis - 1; axis >= 0; --axis)
    at.i[axis] = a.space.peel(rest, axis, static_cast<typename K::Index>(a.space.extent[axis]));
  return at;
}

} // namespace afx::prelude
