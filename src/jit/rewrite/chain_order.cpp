#include "jit/rewrite/chain_order.hpp"

namespace afx::jit {
namespace {

/// Ordering compares sizes a cubic number of times, which is too many guards for a longer chain.
constexpr int most_guarded_factors = 8;

/// Of the last step of `span` alone.
SymInt multiplications(const Chain& chain, Span span, int split) {
  const std::vector<Factor>& factors = chain.factors;
  const SymInt rows = factors[span.first].rows;
  const SymInt inner = factors[split].columns;
  const SymInt columns = factors[span.last].columns;
  if (span == chain.all() && chain.part != Chain::Part::whole) return rows * inner;
  const auto is_diagonal = [&](int first, int last) {
    return first == last && factors[first].kind == Factor::Kind::diagonal;
  };
  const bool scales = is_diagonal(span.first, split) || is_diagonal(split + 1, span.last);
  return rows * columns * (scales ? 1 : inner);
}

} // namespace

SymInt multiplications_in(const Chain& chain, const Splits& order) {
  SymInt total = 0;
  for (const auto& [span, split] : order) total += multiplications(chain, span, split);
  return total;
}

Splits cheapest_order(Chain chain) {
  if (count_of(chain.factors) > most_guarded_factors)
    for (Factor& x : chain.factors)
      std::tie(x.rows, x.columns) = std::pair(x.rows.pinned(), x.columns.pinned());

  struct Choice {
    SymInt cost = 0;
    int split = none;
  };
  const int count = count_of(chain.factors);
  std::vector best(count, std::vector<Choice>(count));
  for (int length = 1; length < count; ++length)
    for (int first = 0, last = length; last < count; ++first, ++last) {
      const auto written = chain.written.find({first, last});
      SymInt least = 0;
      for (int split = first; split < last; ++split) {
        const SymInt cost = best[first][split].cost + best[split + 1][last].cost +
                            multiplications(chain, {first, last}, split);
        const bool is_written = written != chain.written.end() && written->second == split;
        if (const SymInt rating = (is_written ? 9 : 10) * cost; split == first || rating < least) {
          least = rating;
          best[first][last] = {cost, split};
        }
      }
    }

  Splits splits;
  for (std::vector open{chain.all()}; !open.empty();) {
    const auto [first, last] = open.back();
    open.pop_back();
    if (first == last) continue;
    const int split = splits[{first, last}] = best[first][last].split;
    open.insert(open.end(), {{first, split}, {split + 1, last}});
  }
  return splits;
}

} // namespace afx::jit
