#include "jit/rewrite/chain_order.hpp"

#include <limits>

namespace afx::jit {
namespace {

constexpr double clearly_less = 0.9;

/// Of the last step of `span` alone.
double multiplications(const Chain& chain, Span span, int split) {
  const std::vector<Factor>& factors = chain.factors;
  const auto rows = static_cast<double>(factors[span.first].rows);
  const auto inner = static_cast<double>(factors[split].columns);
  const auto columns = static_cast<double>(factors[span.last].columns);
  if (span == chain.all() && chain.part != Chain::Part::whole) return rows * inner;
  const auto is_diagonal = [&](int first, int last) {
    return first == last && factors[first].kind == Factor::Kind::diagonal;
  };
  const bool scales = is_diagonal(span.first, split) || is_diagonal(split + 1, span.last);
  return rows * columns * (scales ? 1 : inner);
}

} // namespace

double multiplications_in(const Chain& chain, const Splits& order) {
  double total = 0;
  for (const auto& [span, split] : order) total += multiplications(chain, span, split);
  return total;
}

Splits cheapest_order(const Chain& chain) {
  struct Choice {
    double cost = 0;
    int split = none;
  };
  const int count = count_of(chain.factors);
  std::vector best(count, std::vector<Choice>(count));
  for (int length = 1; length < count; ++length)
    for (int first = 0, last = length; last < count; ++first, ++last) {
      const auto written = chain.written.find({first, last});
      double least = std::numeric_limits<double>::infinity();
      for (int split = first; split < last; ++split) {
        const double cost = best[first][split].cost + best[split + 1][last].cost +
                            multiplications(chain, {first, last}, split);
        const bool is_written = written != chain.written.end() && written->second == split;
        if (const double rating = is_written ? clearly_less * cost : cost; rating < least) {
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
