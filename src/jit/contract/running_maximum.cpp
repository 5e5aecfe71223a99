#include "jit/contract/running_maximum.hpp"

namespace afx::jit {
namespace {

bool is_rounding(const Nest& nest, const ir::Value& value) {
  const auto is_short_float = [](DType type) { return type == DType::float32 || is_half(type); };
  return value.applies(Op::cast) && is_short_float(value.type) &&
         is_short_float(nest.values[value.arguments[0]].type);
}

int unrounded(const Nest& nest, int value) {
  while (is_rounding(nest, nest.values[value])) value = nest.values[value].arguments[0];
  return value;
}

/// Whether `rounded` is the maximum of `x`, with no rounding that x has not had too.
bool is_maximum_of(const Nest& nest, int rounded, int x) {
  const ir::Value& total = nest.values[unrounded(nest, rounded)];
  if (!total.is_total() || total.reducer != ir::Reducer::max || total.arguments[0] != x)
    return false;
  for (; is_rounding(nest, nest.values[rounded]); rounded = nest.values[rounded].arguments[0]) {
    const DType type = nest.values[rounded].type;
    if (is_half(type) && (!is_rounding(nest, nest.values[x]) ||
                          nest.values[nest.values[x].arguments[0]].type != type))
      return false;
  }
  return true;
}

class EarlyWeights {
public:
  EarlyWeights(TileLowering& lowering, ir::Contraction::WeightedSum& sum)
      : lowering_(lowering), sum_(sum) {}

  /// The value without its divisor; none if it has another form.
  int of(int v) {
    if (!lowering_.follows_reduction(v)) return v;
    const ir::Value value = lowering_.nest().values[v];
    if (value.applies(Op::exp))
      return try_take_as_exponential(lowering_, v) ? with_factor(v) : none;
    const bool divides = value.applies(Op::divide);
    if (divides && try_defer(value.arguments[1])) return of(value.arguments[0]);
    if (divides ? lowering_.follows_reduction(value.arguments[1])
                : !is_rounding(lowering_.nest(), value) && !value.applies(Op::multiply))
      return none;
    std::vector<int> arguments;
    for (const int argument : value.arguments)
      if (arguments.emplace_back(of(argument)) == none) return none;
    return lowering_.applied(value.op, value.type, std::move(arguments));
  }

private:
  int with_factor(int exponential) {
    return std::exchange(sum_.is_rescaled, true) ? none : exponential;
  }

  /// Such a sum is at least 1, so the weights cannot underflow for lack of it.
  bool try_defer(int divisor) {
    const Nest& nest = lowering_.nest();
    const int total = unrounded(nest, divisor);
    if (sum_.divisor != none || !nest.values[total].is_total() ||
        nest.values[total].reducer != ir::Reducer::sum ||
        !lowering_.follows_reduction(nest.values[total].arguments[0]))
      return false;
    sum_.divisor = total;
    return true;
  }

  TileLowering& lowering_;
  ir::Contraction::WeightedSum& sum_;
};

} // namespace

bool is_shifted_exponential(const Nest& nest, int value) {
  if (!nest.values[value].applies(Op::exp)) return false;
  const ir::Value& difference = nest.values[unrounded(nest, nest.values[value].arguments[0])];
  return difference.applies(Op::subtract) &&
         is_maximum_of(nest, difference.arguments[1], difference.arguments[0]);
}

bool try_take_as_exponential(TileLowering& lowering, int value) {
  const Nest& nest = lowering.nest();
  const ir::Value& exponential = nest.values[unrounded(nest, value)];
  if (!is_shifted_exponential(nest, unrounded(nest, value)) || is_complex(exponential.type))
    return false;
  const ir::Value& difference = nest.values[unrounded(nest, exponential.arguments[0])];
  const int maximum = unrounded(nest, difference.arguments[1]);
  int& running = lowering.form.running_maximum;
  if (running == none) running = maximum;
  return running == maximum;
}

bool try_weigh_early(TileLowering& lowering, ir::Contraction::WeightedSum& sum) {
  sum.left.value = EarlyWeights(lowering, sum).of(sum.left.value);
  return sum.left.value != none && (sum.is_rescaled || sum.divisor == none);
}

} // namespace afx::jit
