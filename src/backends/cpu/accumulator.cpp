#include "backends/cpu/accumulator.hpp"

#include "prelude/reducers.hpp"
#include "support/number.hpp"

#include <vector>

namespace afx::cpu {
namespace {

template <class Total, class T, bool IsMean = false> class Totals : public Accumulator {
public:
  void reset(int totals) override {
    totals_.assign(totals, Total{});
    taken_ = 0;
  }

  void take(int count, const void* values, const void* positions) override {
    Total run; // A single total takes the block as a whole, which keeps its rounding errors few.
    for (int l = 0; l < count; ++l) {
      Total& total = totals_.size() == 1 ? run : totals_[l];
      const T value = static_cast<const T*>(values)[l];
      if constexpr (requires { total.index; })
        total.take(value, static_cast<const prelude::i64*>(positions)[l]);
      else total.take(value);
    }
    if (totals_.size() == 1) totals_[0].merge(run);
    taken_ += totals_.size() == 1 ? count : 1;
  }

  void take_running(int count, const void* values, void* results) override {
    if constexpr (std::same_as<Result, T> && requires(T value) { totals_[0].take(value); }) {
      for (int l = 0; l < count; ++l) {
        totals_[0].take(static_cast<const T*>(values)[l]);
        static_cast<T*>(results)[l] = totals_[0].result();
      }
    }
  }

  void finish(int count, void* results) const override {
    for (int l = 0; l < count; ++l) {
      const Total& total = totals_[totals_.size() == 1 ? 0 : l];
      if constexpr (IsMean) static_cast<Result*>(results)[l] = total.mean(taken_);
      else static_cast<Result*>(results)[l] = total.result();
    }
  }

private:
  using Result = decltype(Total{}.result());

  std::vector<Total> totals_;
  double taken_ = 0; ///< By each total.
};

template <class T> std::unique_ptr<Accumulator> accumulator_for(ir::Reducer reducer) {
  using namespace prelude;
  using ir::Reducer;
  if constexpr (same<T, float>) {
    if (reducer == Reducer::moments) return std::make_unique<Totals<Moments<T>, T>>();
    if (reducer == Reducer::exponentials) return std::make_unique<Totals<Exponentials<T>, T>>();
  }
  if constexpr (prelude::is_complex<T>)
    if (reducer == Reducer::recurrence) return std::make_unique<Totals<Recurrence<T>, T>>();
  if constexpr (same<T, double>)
    if (reducer == Reducer::scaled_moments) return std::make_unique<Totals<ScaledMoments<T>, T>>();
  if constexpr (is_real<T> || prelude::is_complex<T>)
    if (reducer == Reducer::mean) return std::make_unique<Totals<Sum<T>, T, true>>();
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

std::unique_ptr<Accumulator> make_accumulator(ir::Reducer reducer, DType type) {
  return visit_type(type, [&]<class T>(T /*type*/) { return accumulator_for<T>(reducer); });
}

} // namespace afx::cpu
