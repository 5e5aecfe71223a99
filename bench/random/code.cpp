#include "code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bench::random {
namespace {

using Names = std::map<const Term*, std::string>;

std::string expression_of(const Term& term, const Names& names) {
  if (names.contains(&term)) return names.at(&term);
  const bool binds_tightly = term.pattern.starts_with('$');
  std::string text;
  auto operand = term.operands.begin();
  for (const char letter : term.pattern) {
    if (letter != '$') {
      text += letter;
      continue;
    }
    const Term& inner = **operand++;
    const bool is_infix = inner.pattern.ends_with('$') && !names.contains(&inner);
    const std::string part = expression_of(inner, names);
    text += binds_tightly && is_infix ? "(" + part + ")" : part;
  }
  return text;
}

std::string draw_of(const Term& input) {
  const std::string shape = fmt::format("{{{}}}", fmt::join(input.shape, ", "));
  if (is_inexact(input.type)) return fmt::format("randu<{}>({})", name_of(input.type), shape);
  return fmt::format("randint<{}>(0, {}, {})", name_of(input.type), input.limit, shape);
}

} // namespace

std::string code_of(const Term& formula) {
  std::map<const Term*, int> uses = uses_in(formula);
  Names names;
  std::vector<std::string> inputs;
  std::string head;
  std::string body;
  for (const Term* term : terms_of(formula)) {
    if (term->form == Term::Form::input) {
      names[term] = inputs.emplace_back(1, static_cast<char>('a' + inputs.size()));
      head += fmt::format("const auto {} = {};\n", inputs.back(), draw_of(*term));
    } else if (uses[term] > 1) {
      const std::string name = fmt::format("t{}", names.size());
      body += fmt::format("  const auto {} = {};\n", name, expression_of(*term, names));
      names[term] = name;
    }
  }
  return fmt::format("{}eval({});\ntimeit([&] {{\n{}  return {};\n}});\n", head,
                     fmt::join(inputs, ", "), body, expression_of(formula, names));
}

} // namespace bench::random
