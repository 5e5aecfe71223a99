#include "jit/codegen/functions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

namespace afx::jit {

namespace dual {
/// The text of prelude/dual.hpp, embedded by the build.
extern const char* const prelude_text;
} // namespace dual

namespace {

/// The text with `AfxReal` for each floating type, and around each floating literal.
std::string with_dual_numbers(const std::string& source) {
  static const std::regex type(R"(\b(long\s+double|double|float)\b)");
  static const std::regex literal(
      R"(([^\w.])(((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)[fF]?)[lL]?)");
  return std::regex_replace(std::regex_replace(source, type, "AfxReal"), literal, "$1AfxReal($2)");
}

/// All its floating values have the widest type that the function uses.
std::string dual_type_of(const ir::Function& function) {
  const bool is_wide = function.result == DType::float64 ||
                       std::ranges::count(function.operands, DType::float64) > 0 ||
                       function.source.find("double") != std::string::npos;
  std::string type = is_wide ? "double" : "float";
  for (std::size_t level = 0; level < function.by.size(); ++level)
    type = fmt::format("Dual<{}>", type);
  return type;
}

void write_derivative(Writer& out, const ir::Function& function, const std::string& name) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (int i = 0; i < count_of(function.operands); ++i) {
    unsigned levels = 0;
    for (const int operand : function.by) levels = levels << 1 | (operand == i ? 1 : 0);
    parameters.push_back(fmt::format("{} operand{}", Names::type(function.operands[i]), i));
    arguments.push_back(is_inexact(function.operands[i])
                            ? fmt::format("seeded<AfxReal>(operand{}, {})", i, levels)
                            : fmt::format("as_standard(operand{})", i));
  }
  out.lines({fmt::format("AFX_INLINE {} {}({}) {{", Names::type(function.result), name,
                         fmt::join(parameters, ", ")),
             fmt::format("using AfxReal = {};", dual_type_of(function)),
             fmt::format("return mixed_slope<AfxReal>([]{}({}));",
                         with_dual_numbers(function.source), fmt::join(arguments, ", ")),
             "}"});
}

} // namespace

bool write_functions(Writer& out, const ir::Kernel& kernel, std::string_view space) {
  if (std::ranges::count(kernel.values, ir::Value::Form::call, &ir::Value::form) == 0) return false;
  const Names names(kernel);
  out.line(fmt::format("namespace {} {{", space));
  for (int v = 0; v < count_of(kernel.values); ++v) {
    const ir::Function* function = kernel.values[v].function;
    if (function == nullptr) continue;
    if (!function->by.empty()) write_derivative(out, *function, names.function(v));
    else
      out.lines(
          {fmt::format("template <class... Operands> AFX_INLINE {} {}(Operands... operands) {{",
                       Names::type(function->result), names.function(v)),
           fmt::format("return []{}(as_standard(operands)...);", function->source), "}"});
  }
  out.lines({"}", ""});
  return true;
}

bool have_same_functions(const ir::Kernel& a, const ir::Kernel& b) {
  return std::ranges::equal(a.values, b.values, {}, &ir::Value::function, &ir::Value::function);
}

bool calls_derivative(const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.values, [](const ir::Value& value) {
    return value.function != nullptr && !value.function->by.empty();
  });
}

const char* derivative_prelude() { return dual::prelude_text; }

} // namespace afx::jit
