#include "backends/cpu/block_ops.hpp"

#include "prelude/reducers.hpp"
#include "support/number.hpp"

#include <utility>
#include <vector>

namespace afx::cpu {
namespace {

using namespace prelude;

template <class T> constexpr DType dtype_for() {
  if constexpr (same<T, Half>) return DType::float16;
  else if constexpr (same<T, BFloat>) return DType::bfloat16;
  else return detail::dtype_of<T>;
}

template <class Function, class... Operands>
void over_block(int count, void* result, const void* const* operands) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    auto* results = static_cast<std::invoke_result_t<Function, Operands...>*>(result);
    for (int l = 0; l < count; ++l)
      results[l] = Function{}(static_cast<const Operands*>(operands[I])[l]...);
  }(std::index_sequence_for<Operands...>{});
}

template <Op O, class Function> BlockFunction instantiate(DType type) {
  return visit_type(type, []<class T>(T /*type*/) -> BlockFunction {
    constexpr int arity = info(O).arity;
    if constexpr (info(O).rule == detail::Rule::cast || !is_defined(O, dtype_for<T>()) ||
                  (is_half<T> && !ir::takes_half(O)))
      return nullptr;
    else if constexpr (O == Op::where) return over_block<Function, bool, T, T>;
    else if constexpr (arity == 1) return over_block<Function, T>;
    else if constexpr (arity == 2) return over_block<Function, T, T>;
    else return over_block<Function, T, T, T>;
  });
}

template <class To> struct Cast {
  template <class From> To operator()(From x) const { return cast<To>(x); }
};

template <class Total, class T> class Totals : public Accumulator {
public:
  void reset(int totals) override { totals_.assign(totals, Total{}); }

  void take(int count, const void* values, const void* positions) override {
    Total run; // A single total takes the block as a whole, which keeps its rounding errors few.
    for (int l = 0; l < count; ++l) {
      Total& total = totals_.size() == 1 ? run : totals_[l];
      const T value = static_cast<const T*>(values)[l];
      if constexpr (requires { total.index; })
        total.take(value, static_cast<const i64*>(positions)[l]);
      else total.take(value);
    }
    if (totals_.size() == 1) totals_[0].merge(run);
  }

  void scan(int count, const void* values, void* results) override {
    if constexpr (requires { typename Total::Combiner; }) {
      for (int l = 0; l < count; ++l) {
        totals_[0].take(static_cast<const T*>(values)[l]);
        static_cast<T*>(results)[l] = totals_[0].result();
      }
    }
  }

  void finish(int count, void* results) const override {
    for (int l = 0; l < count; ++l)
      static_cast<decltype(Total{}.result())*>(results)[l] =
          totals_[totals_.size() == 1 ? 0 : l].result();
  }

private:
  std::vector<Total> totals_;
};

template <class T> std::unique_ptr<Accumulator> accumulator_for(ir::Reducer reducer) {
  using ir::Reducer;
  if constexpr (is_real<T>)
    if (reducer == Reducer::moments) return std::make_unique<Totals<Moments<T>, T>>();
  if constexpr (!prelude::is_half<T> && !prelude::is_complex<T>) {
    if (reducer == Reducer::min) return std::make_unique<Totals<Min<T>, T>>();
    if (reducer == Reducer::max) return std::make_unique<Totals<Max<T>, T>>();
    if (reducer == Reducer::argmin) return std::make_unique<Totals<ArgMin<T>, T>>();
    if (reducer == Reducer::argmax) return std::make_unique<Totals<ArgMax<T>, T>>();
  }
  if constexpr (!prelude::is_half<T>) {
    if (reducer == Reducer::sum) return std::make_unique<Totals<Sum<T>, T>>();
    if (reducer == Reducer::plain_sum) return std::make_unique<Totals<PlainSum<T>, T>>();
    if (reducer == Reducer::prod) return std::make_unique<Totals<Prod<T>, T>>();
  }
  return nullptr;
}

} // namespace

BlockFunction block_function(Op op, DType from, DType to) {
  if (op == Op::cast)
    return visit_type(from, [&]<class From>(From /*type*/) {
      return visit_type(
          to, []<class To>(To /*type*/) -> BlockFunction { return over_block<Cast<To>, From>; });
    });

  if (op == Op::bit_cast)
    return visit_type(to, []<class T>(T /*type*/) -> BlockFunction {
      return [](int count, void* result, const void* const* operands) {
        std::memcpy(result, operands[0], count * sizeof(T));
      };
    });

  static constexpr std::array rows{
#define AFX_ROW(name, ...)                                                                         \
  &instantiate<Op::name, decltype([](auto... x) { return prelude::name(x...); })>,
      AFX_OPERATIONS(AFX_ROW)
#undef AFX_ROW
  };
  return rows[static_cast<std::size_t>(op)](from);
}

std::unique_ptr<Accumulator> make_accumulator(ir::Reducer reducer, DType type) {
  return visit_type(type, [&]<class T>(T /*type*/) { return accumulator_for<T>(reducer); });
}

} // namespace afx::cpu
