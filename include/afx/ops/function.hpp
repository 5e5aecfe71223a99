#pragma once

// A user's own elementwise function:
//
//   AFX_FUNCTION(softplus, (auto x) { return x > 20 ? x : std::log1p(std::exp(x)); });
//   y = 2 * softplus(x + 1);    // one kernel
//
// The text is compiled twice: as a lambda here, which checks it and gives its type, and inside each
// kernel, where it can name only its own variables and the common functions of <cmath>.

#include <afx/expr/array.hpp>

#include <array>
#include <cmath>
#include <span>
#include <utility>

// In a kernel `abs` is `std::abs`, so it must be here too, and not C's function on int.
#define AFX_FUNCTION(name, ...)                                                                    \
  constexpr ::afx::detail::UserFunction name(#name, AFX_DETAIL_TEXT(__VA_ARGS__), [] {             \
    using namespace std;                                                                           \
    return [] __VA_ARGS__;                                                                         \
  }())
#define AFX_DETAIL_TEXT(...) #__VA_ARGS__

namespace afx::detail {

struct Signature {
  const char* name;
  const char* source;
  std::span<const DType> operands;
  DType result;
  BlockFunction on_host;
};

Value called(const Signature& signature, std::span<const Source> arguments);

/// The type in which argument X of Xs reaches the function. A number adapts to the arrays, as it
/// does in an operator, and the half types arrive as float.
template <class X, class... Xs> constexpr DType parameter_type() {
  DType arrays = DType::boolean;
  ((arrays = ArrayLike<Xs> ? promote(arrays, type_of<Xs>) : arrays), ...);
  const DType type = Plain<X> ? promote_weakly(arrays, type_of<X>) : type_of<X>;
  return is_half(type) ? DType::float32 : type;
}

template <class Lambda> class UserFunction {
public:
  constexpr UserFunction(const char* name, const char* source, Lambda /*lambda*/)
      : name_(name), source_(source) {}

  template <class... Xs>
    requires Operands<Xs...>
  auto operator()(Xs&&... xs) const {
    static_assert(!(is_complex(type_of<Xs>) || ...),
                  "afx: a user's function takes real elements; pass real(z) and imag(z)");
    detail::require_no_column(name_, xs...);
    const std::array arguments{detail::source_of(std::forward<Xs>(xs))...};
    return apply<common_kind(kind_of<Xs>...), TypeOf<parameter_type<Xs, Xs...>()>...>(
        arguments, std::index_sequence_for<Xs...>{});
  }

  /// On plain numbers it is the lambda.
  template <Plain... Xs> constexpr auto operator()(Xs... xs) const { return Lambda{}(xs...); }

private:
  template <Kind K, class... Ts, std::size_t... Is>
  auto apply(std::span<const Source> arguments, std::index_sequence<Is...> /*positions*/) const {
    using Result = std::invoke_result_t<Lambda, Ts...>;
    static_assert(Element<Result> && std::is_arithmetic_v<Result>,
                  "afx: a user's function returns bool, an integer, float or double");
    const BlockFunction on_host = [](int count, void* result, const void* const* operands) {
      for (int i = 0; i < count; ++i)
        static_cast<Result*>(result)[i] = Lambda{}(static_cast<const Ts*>(operands[Is])[i]...);
    };
    constexpr Kind kind = std::same_as<Result, bool> && K != Kind::scalar ? Kind::array : K;
    return Access::make<Result, kind>(detail::called(
        {name_, source_, std::array{dtype_of<Ts>...}, dtype_of<Result>, on_host}, arguments));
  }

  const char* name_;
  const char* source_;
};

} // namespace afx::detail
