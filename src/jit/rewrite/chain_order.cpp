#include "jit/rewrite/chain_order.hpp"

namespace afx::jit {
namespace {

/// Ordering compares sizes a cubic number of times, which is too many guards for a longer chain.
constexpr int most_guarded_factors = 8;

/// Of the last step of `span` alone.
SymInt multiplications(const Chain& chain, Span span, int middle) {
  const std::vector<Factor>& factors = chain.factors;
  const SymInt rows = factors[span.first].rows;
  const SymInt inner = factors[middle].columns;
  const SymInt columns = factors[span.last].columns;
  if (span == chain.all() && chain.part != Chain::Part::whole) return rows * inner;
  const auto is_diagonal = [&](int first, int last) {
    return first == last && factors[first].kind == Factor::Kind::diagonal;
  };
  const bool scales = is_diagonal(span.first, middle) || is_diagonal(middle + 1, span.last);
  return rows * columns * (scales ? 1 : inner);
}

} // namespace

SymInt multiplications_in(const Chain& chain, const Bracketing& order) {
  SymInt total = 0;
  for (const auto& [span, middle] : order) total += multiplications(chain, span, middle);
  return total;
}

Bracketing cheapest_order(Chain chain) {
  if (count_of(chain.factors) > most_guarded_factors)
    for (Factor& x : chain.factors)
      std::tie(x.rows, x.columns) = std::pair(x.rows.pinned(), x.columns.pinned());

  struct Choice {
    SymInt cost = 0;
    int middle = none;
  };
  const int count = count_of(chain.factors);
  std::vector best(count, std::vector<Choice>(count));
  for (int length = 1; length < count; ++length)
    for (int first = 0, last = length; last < count; ++first, ++last) {
      const auto written = chain.written.find({first, last});
      SymInt least = 0;
      for (int middle = first; middle < last; ++middle) {
        const SymInt cost = best[first][middle].cost + best[middle + 1][last].cost +
                            multiplications(chain, {first, last}, middle);
        const bool is_written = written != chain.written.end() && written->second == middle;
        if (const SymInt rating = (is_written ? 9 : 10) * cost; middle == first || rating < least) {
          least = rating;
          best[first][last] = {cost, middle};
        }
      }
    }

  Bracketing order;
  for (std::vector open{chain.all()}; !open.empty();) {
    const auto [first, last] = open.back();
    open.pop_back();
    if (first == last) continue;
    const int middle = order[{first, last}] = best[first][last].middle;
    open.insert(open.end(), {{first, middle}, {middle + 1, last}});
  }
  return order;
}

} // namespace afx::jit
