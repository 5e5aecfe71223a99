#include "jit/codegen/lane_routines.hpp"

#include "prelude/libm.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace afx::jit {

bool has_vector_routine(const ir::Value& value) {
  if (value.form != ir::Value::Form::apply) return false;
  if (is_complex(value.type)) return value.op == Op::divide || value.op == Op::exp;
  if (category(value.type) != detail::Category::real) return false;
  if (value.op == Op::exp && value.type == DType::float32)
    return false; // The prelude has it inline.
#define AFX_LISTED(name) value.op == Op::name ||
  return AFX_VECTOR_ROUTINES(AFX_LISTED,
                             AFX_LISTED) false; // NOLINT(readability-simplify-boolean-expr)
#undef AFX_LISTED
}

std::optional<std::string> call_on_lanes(const ir::Kernel& kernel, int v) {
  const ir::Value& value = kernel.values[v];
  const char* name = info(value.op).name;
  const DType from = kernel.values[value.arguments[0]].type;
  const bool converts_float16 =
      value.op == Op::cast &&
      (from == DType::float16 || (from == DType::float32 && value.type == DType::float16));
  const bool divides_integers = category(value.type) == detail::Category::integer &&
                                (value.op == Op::divide || value.op == Op::floor_divide ||
                                 value.op == Op::mod || value.op == Op::fmod);
  if (divides_integers) return fmt::format("integer_{}_lanes(n", name);
  if (converts_float16 || value.op == Op::checked_index || value.op == Op::philox)
    return fmt::format("{}_lanes(n", name);
  if (!has_vector_routine(value)) return std::nullopt;
  return is_complex(value.type) || value.op == Op::pow ? fmt::format("{}_lanes(n", name)
                                                       : fmt::format("AFX_BY_VECTOR({}, n", name);
}

bool outweighs_gathers(const ir::Kernel& kernel, const std::vector<bool>& varies) {
  constexpr int cost_of_own_loop = 3;
  int gain = 0;
  for (int v = 0; v < count_of(kernel.values); ++v) {
    const ir::Value& value = kernel.values[v];
    if (!varies[v] || value.arguments.empty()) continue;
    if (value.form == ir::Value::Form::gather)
      gain -= varies[value.arguments[0]] ? cost_of_own_loop : 0;
    else if (value.op != Op::where && is_inexact(kernel.values[value.arguments[0]].type))
      gain += std::max(info(value.op).cost, 1);
  }
  return gain >= 0;
}

} // namespace afx::jit
