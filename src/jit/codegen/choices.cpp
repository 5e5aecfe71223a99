#include "jit/codegen/choices.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

constexpr int longest_chain = 5;

bool is_integer_choice(const ir::Value& value) {
  return value.form == ir::Value::Form::apply &&
         category(value.type) == detail::Category::integer &&
         (value.op == Op::minimum || value.op == Op::maximum || value.op == Op::where);
}

} // namespace

std::vector<bool> breaks_in_chains_of_choices(const ir::Kernel& kernel) {
  std::vector<bool> breaks;
  std::vector<int> chains;
  for (const ir::Value& value : kernel.values) {
    int chain = 0;
    for (const int argument : value.arguments) chain = std::max(chain, chains[argument]);
    if (is_integer_choice(value)) ++chain;
    breaks.push_back(chain == longest_chain);
    chains.push_back(chain % longest_chain);
  }
  return breaks;
}

} // namespace afx::jit
