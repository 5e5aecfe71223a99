#include "jit/codegen/lane_routines.hpp"

#include "prelude/libm.hpp"

#include <fmt/format.h>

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

} // namespace afx::jit
