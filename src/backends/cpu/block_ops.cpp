#include "backends/cpu/block_ops.hpp"

#include "prelude/reducers.hpp"
#include "prelude/special.hpp"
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

} // namespace afx::cpu
