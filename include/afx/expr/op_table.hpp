#pragma once

// The elementwise operations. A row here, a scalar function of the same name in the kernel prelude
// and a public name in ops/ are all that an operation needs.

#include <afx/core/dtype.hpp>

#include <array>
#include <cstdint>
#include <span>

// ROW(name, operands, typing rule, element types it is defined on, rough cost in instructions)
// clang-format off
#define AFX_OPERATIONS(ROW)                               \
  ROW(cast,                1, cast,     any,      1)      \
  ROW(where,               3, select,   any,      1)      \
  ROW(add,                 2, same,     any,      1)      \
  ROW(subtract,            2, same,     numeric,  1)      \
  ROW(multiply,            2, same,     any,      1)      \
  ROW(divide,              2, same,     numeric,  6)      \
  ROW(fmod,                2, same,     ordinal,  20)     \
  ROW(floor_divide,        2, same,     ordinal,  24)     \
  ROW(mod,                 2, same,     ordinal,  24)     \
  ROW(pow,                 2, same,     numeric,  40)     \
  ROW(fma,                 3, same,     ordinal,  1)      \
  ROW(negative,            1, same,     numeric,  1)      \
  ROW(square,              1, same,     numeric,  1)      \
  ROW(sign,                1, same,     numeric,  2)      \
  ROW(conj,                1, same,     any,      1)      \
  ROW(abs,                 1, part,     any,      1)      \
  ROW(real,                1, part,     any,      1)      \
  ROW(imag,                1, part,     any,      1)      \
  ROW(minimum,             2, same,     ordered,  2)      \
  ROW(maximum,             2, same,     ordered,  2)      \
  ROW(floor,               1, same,     ordered,  1)      \
  ROW(ceil,                1, same,     ordered,  1)      \
  ROW(trunc,               1, same,     ordered,  1)      \
  ROW(round,               1, same,     any,      1)      \
  ROW(equal,               2, test,     any,      1)      \
  ROW(not_equal,           2, test,     any,      1)      \
  ROW(less,                2, test,     ordered,  1)      \
  ROW(less_equal,          2, test,     ordered,  1)      \
  ROW(greater,             2, test,     ordered,  1)      \
  ROW(greater_equal,       2, test,     ordered,  1)      \
  ROW(isnan,               1, test,     any,      1)      \
  ROW(isinf,               1, test,     any,      1)      \
  ROW(isfinite,            1, test,     any,      1)      \
  ROW(signbit,             1, test,     ordered,  1)      \
  ROW(logical_and,         2, logical,  boolean,  1)      \
  ROW(logical_or,          2, logical,  boolean,  1)      \
  ROW(logical_xor,         2, logical,  boolean,  1)      \
  ROW(logical_not,         1, logical,  boolean,  1)      \
  ROW(bitwise_and,         2, same,     bits,     1)      \
  ROW(bitwise_or,          2, same,     bits,     1)      \
  ROW(bitwise_xor,         2, same,     bits,     1)      \
  ROW(bitwise_invert,      1, same,     bits,     1)      \
  ROW(bitwise_left_shift,  2, same,     integer,  2)      \
  ROW(bitwise_right_shift, 2, same,     integer,  2)      \
  ROW(sqrt,                1, floating, inexact,  6)      \
  ROW(cbrt,                1, floating, real,     20)     \
  ROW(exp,                 1, floating, inexact,  16)     \
  ROW(exp2,                1, floating, inexact,  16)     \
  ROW(expm1,               1, floating, inexact,  20)     \
  ROW(log,                 1, floating, inexact,  20)     \
  ROW(log2,                1, floating, inexact,  20)     \
  ROW(log10,               1, floating, inexact,  20)     \
  ROW(log1p,               1, floating, inexact,  24)     \
  ROW(logaddexp,           2, floating, real,     44)     \
  ROW(sin,                 1, floating, inexact,  24)     \
  ROW(cos,                 1, floating, inexact,  24)     \
  ROW(tan,                 1, floating, inexact,  28)     \
  ROW(asin,                1, floating, inexact,  24)     \
  ROW(acos,                1, floating, inexact,  24)     \
  ROW(atan,                1, floating, inexact,  24)     \
  ROW(atan2,               2, floating, real,     32)     \
  ROW(sinh,                1, floating, inexact,  24)     \
  ROW(cosh,                1, floating, inexact,  24)     \
  ROW(tanh,                1, floating, inexact,  24)     \
  ROW(asinh,               1, floating, inexact,  32)     \
  ROW(acosh,               1, floating, inexact,  32)     \
  ROW(atanh,               1, floating, inexact,  32)     \
  ROW(hypot,               2, floating, real,     16)     \
  ROW(copysign,            2, floating, real,     1)      \
  ROW(nextafter,           2, floating, real,     8)      \
  ROW(erf,                 1, floating, real,     24)     \
  ROW(erfc,                1, floating, real,     40)     \
  ROW(lgamma,              1, floating, real,     80)     \
  ROW(tgamma,              1, floating, real,     80)     \
  ROW(erfinv,              1, floating, real,     200)    \
  ROW(gamma_variate,       2, same,     real,     400)    \
  ROW(poisson_variate,     2, same,     real,     400)    \
  ROW(polygamma,           2, floating, real,     200)    \
  ROW(chain_multiply,      2, same,     inexact,  2)      \
  ROW(chain_divide,        2, same,     inexact,  7)      \
  ROW(exponent,            1, part,     inexact,  6)      \
  ROW(scalbn,              2, same,     inexact,  8)      \
  ROW(multiply_padded,     2, same,     inexact,  2)      \
  ROW(join_parts,          2, same,     complex,  1)      \
  ROW(bit_cast,            1, cast,     any,      1)      \
  ROW(checked_index,       3, same,     integer,  3)      \
  ROW(multiply_high,       2, same,     word,     4)      \
  ROW(philox,              2, same,     word,     48)

// These have no scalar function. The planner writes them out, and they are rows only so that their
// derivatives see them whole.
#define AFX_COMPOSED_OPERATIONS(ROW)                      \
  ROW(sigmoid,             1, floating, inexact,  26)
// clang-format on

namespace afx::detail {

enum class Op : std::uint8_t {
#define AFX_ROW(name, ...) name,
  AFX_OPERATIONS(AFX_ROW) AFX_COMPOSED_OPERATIONS(AFX_ROW)
#undef AFX_ROW
  // The leaves of a statement: its next array, and its next plain number.
  input,
  number
};

/// How an operation's operand and result types follow from the common type of its arguments.
enum class Rule : std::uint8_t {
  same,     ///< Both are the common type.
  floating, ///< Likewise, but integers become floating.
  part,     ///< The result is real.
  test,     ///< The result is bool.
  logical,  ///< Both are bool.
  select,   ///< As `same`, after a first operand that is bool.
  cast      ///< The caller names the result.
};

/// A set of element types.
enum class Domain : std::uint8_t {
  boolean = 1,
  integer = 2,
  real = 4,
  complex = 8,
  word = 16, ///< uint64 alone.
  bits = boolean | integer,
  ordinal = integer | real,
  ordered = boolean | ordinal,
  inexact = real | complex,
  numeric = integer | inexact,
  any = boolean | numeric
};

struct OpInfo {
  const char* name;
  int arity;
  Rule rule;
  Domain domain;
  int cost;
};

inline constexpr std::array op_table{
#define AFX_ROW(name, arity, rule, domain, cost)                                                   \
  OpInfo{#name, arity, Rule::rule, Domain::domain, cost},
    AFX_OPERATIONS(AFX_ROW) AFX_COMPOSED_OPERATIONS(AFX_ROW)
#undef AFX_ROW
};

constexpr const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }

constexpr bool is_defined(Op op, DType type) {
  if (info(op).domain == Domain::word) return type == DType::uint64;
  return (static_cast<int>(info(op).domain) >> static_cast<int>(category(type)) & 1) != 0;
}

/// One step of a statement, in postfix order. `type` is the type the operation computes in.
struct Instruction {
  Op op;
  DType type;

  constexpr DType operand_type(int position) const {
    return info(op).rule == Rule::select && position == 0 ? DType::boolean : type;
  }

  constexpr DType result_type() const {
    if (op >= Op::input) return type;
    if (info(op).rule == Rule::test) return DType::boolean;
    return info(op).rule == Rule::part ? real_type(type) : type;
  }

  friend constexpr bool operator==(Instruction, Instruction) = default;
};

/// An operation on the host, over `count` elements of each operand.
using BlockFunction = void (*)(int count, void* result, const void* const* operands);

struct Argument {
  DType type;
  bool plain;
};

/// The instruction that applies `op` to arguments of these types.
constexpr Instruction resolve(Op op, std::span<const Argument> arguments) {
  const Rule rule = info(op).rule;
  if (rule == Rule::logical) return {op, DType::boolean};

  DType arrays = DType::boolean;
  DType numbers = DType::boolean;
  bool any_array = false;
  for (const Argument& argument : arguments.subspan(rule == Rule::select ? 1 : 0)) {
    if (argument.plain) numbers = promote_numbers(numbers, argument.type);
    else arrays = promote(arrays, argument.type);
    any_array = any_array || !argument.plain;
  }
  // `bytes < 300` has an answer, so integers are compared in a type that holds both sides.
  const bool exact = rule == Rule::test && !is_inexact(arrays);
  const DType common =
      any_array && !exact ? promote_weakly(arrays, numbers) : promote(arrays, numbers);
  return {op, rule == Rule::floating ? inexact_type(common) : common};
}

} // namespace afx::detail
