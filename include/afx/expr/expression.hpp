#pragma once

// The expression templates. The type of an elementwise expression holds its tree as a Hana sequence
// of instructions in postfix order. From it come one static description and the number of leaves,
// so a whole statement costs one graph node. The templates generate no loops and no checks.

#include <afx/expr/array.hpp>
#include <afx/expr/op_table.hpp>

#include <boost/hana/flatten.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <array>

namespace afx::detail {

template <Op O, DType D> struct Step {
  static constexpr Instruction instruction{O, D};
};

template <class Code>
inline constexpr auto description =
    hana::unpack(Code{}, [](auto... steps) { return std::array{decltype(steps)::instruction...}; });

template <class Code, Op Leaf>
inline constexpr std::size_t leaf_count = hana::unpack(Code{}, [](auto... steps) {
  return (std::size_t{decltype(steps)::instruction.op == Leaf} + ...);
});

/// An elementwise result. A temporary one is inlined into the next operator. Any other use records
/// it in the graph, after which it is a plain handle of its kind.
template <Element T, Kind K, class Code> class Expression : public BasicArray<T, K> {
  using Base = BasicArray<T, K>;

public:
  explicit Expression(std::span<const ElementwiseArgument> operands) {
    detail::combine(Access::handle(*this), statement_, operands);
  }
  Expression(const Expression& other) : Base(other) {}
  Expression(Expression&& other) noexcept : Base() {
    Access::handle(*this).move_from(Access::handle(other), &statement_);
  }
  ~Expression() = default;

  using Base::operator=;
  Expression& operator=(const Expression& other) & {
    Base::operator=(other);
    return *this;
  }

private:
  std::array<Value, leaf_count<Code, Op::input>> inputs_;
  std::array<Number, leaf_count<Code, Op::number>> numbers_;
  Statement statement_{description<Code>, inputs_, numbers_};
};

template <class X> struct Inlined {
  using Code = void;
};
template <class T, Kind K, class C> struct Inlined<Expression<T, K, C>> {
  using Code = C;
};

/// The code that puts an argument on the stack.
template <class X> constexpr auto code_of() {
  if constexpr (Plain<X>) return hana::tuple<Step<Op::number, type_of<X>>>{};
  else if constexpr (std::is_void_v<typename Inlined<X>::Code>)
    return hana::tuple<Step<Op::input, type_of<X>>>{};
  else return typename Inlined<X>::Code{};
}

template <class X> ElementwiseArgument operand(X&& x) {
  if constexpr (Plain<X>) return {.number = x};
  else if constexpr (!Temporary<X>) return {.named = &Access::handle(x)};
  else
    return {.temporary = &Access::handle(x), .inlined = !std::is_void_v<typename Inlined<X>::Code>};
}

template <Op O, DType D, Kind K, class... Xs> auto expression(Xs&&... xs) {
  using Code =
      decltype(hana::flatten(hana::make_tuple(code_of<Xs>()..., hana::tuple<Step<O, D>>{})));
  const std::array operands{detail::operand(std::forward<Xs>(xs))...};
  return Expression<TypeOf<Instruction{O, D}.result_type()>, K, Code>(operands);
}

/// Applies an operation of the table, with NumPy's promotion and broadcasting.
template <Op O, class... Xs> auto elementwise(Xs&&... xs) {
  constexpr DType type = resolve(O, std::array{Argument{type_of<Xs>, Plain<Xs>}...}).type;
  static_assert(is_defined(O, type),
                "afx: the operation is not defined on this element type; write cast<T>(x)");
  static_assert(!(((kind_of<Xs> == Kind::row) || ...) && ((kind_of<Xs> == Kind::vector) || ...)),
                "afx: a row and a column do not combine elementwise; transpose one with .t()");
  detail::require_no_column(info(O).name, xs...);
  constexpr Kind common = common_kind(kind_of<Xs>...);
  constexpr bool is_mask = info(O).rule == Rule::test || info(O).rule == Rule::logical;
  constexpr Kind kind = is_mask && common != Kind::scalar ? Kind::array : common;
  return detail::expression<O, type, kind>(std::forward<Xs>(xs)...);
}

} // namespace afx::detail
