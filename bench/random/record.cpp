#include "record.hpp"

#include <algorithm>
#include <list>
#include <mutex>

namespace bench::random {
namespace {

namespace detail = afx::detail;
using Code = std::vector<detail::Instruction>;

/// afx expects the code of a statement to be static: one copy, which is never freed.
std::span<const detail::Instruction> interned(const Code& code) {
  static std::mutex mutex;
  static auto& all = *new std::map<std::string, Code>;
  std::string key;
  for (const auto [op, type] : code) key += {static_cast<char>(op), static_cast<char>(type)};
  const std::scoped_lock lock(mutex);
  return all.try_emplace(key, code).first->second;
}

/// What an expression template holds, sized at run time.
struct Temporary {
  explicit Temporary(DType type) : handle(type, detail::any_rank) {}

  Code code;
  std::vector<Value> inputs;
  std::vector<detail::Number> numbers;
  detail::Statement statement;
  detail::Handle handle;
};

Value value_of(const Term& term, const Bindings& named);

/// Does what detail::expression does: unnamed elementwise operands become part of the statement.
void combine_into(Temporary& result, const Term& term, const Bindings& named) {
  std::list<Temporary> temporaries;
  std::vector<detail::ElementwiseArgument> operands;
  for (const Ref& x : term.operands) {
    if (x->form == Term::Form::number) {
      result.code.push_back({Op::number, x->type});
      operands.push_back({.number = x->number});
      continue;
    }
    Temporary& inner = temporaries.emplace_back(x->type);
    const bool is_inlined = x->form == Term::Form::elementwise && !named.contains(x.get());
    if (is_inlined) {
      combine_into(inner, *x, named);
    } else {
      inner.handle.hold(value_of(*x, named));
      inner.code.push_back({Op::input, x->type});
    }
    result.code.insert(result.code.end(), inner.code.begin(), inner.code.end());
    operands.push_back({.temporary = &inner.handle, .inlined = is_inlined});
  }
  result.code.push_back(term.instruction);
  result.inputs.resize(std::ranges::count(result.code, Op::input, &detail::Instruction::op));
  result.numbers.resize(std::ranges::count(result.code, Op::number, &detail::Instruction::op));
  result.statement = {interned(result.code), result.inputs, result.numbers};
  detail::combine(result.handle, result.statement, operands);
}

Value value_of(const Term& term, const Bindings& named) {
  if (named.contains(&term)) return named.at(&term);
  if (term.form == Term::Form::elementwise) {
    Temporary result(term.type);
    combine_into(result, term, named);
    return result.handle.take();
  }
  std::vector<Value> operands;
  for (const Ref& x : term.operands) operands.push_back(value_of(*x, named));
  return term.record(std::move(operands));
}

} // namespace

Bindings make_inputs(const Term& formula) {
  afx::Rng rng;
  Bindings inputs;
  for (const Term* term : terms_of(formula)) {
    if (term->form != Term::Form::input) continue;
    Value& x = inputs[term];
    x = is_inexact(term->type)
            ? detail::uniform(term->type, term->shape, rng)
            : detail::random_integers(term->type, 0, term->limit, term->shape, rng);
    detail::evaluate({&x, 1});
  }
  return inputs;
}

Value record(const Term& formula, Bindings inputs) {
  std::map<const Term*, int> uses = uses_in(formula);
  for (const Term* term : terms_of(formula))
    if (uses[term] > 1) inputs.emplace(term, value_of(*term, inputs));
  return value_of(formula, inputs);
}

Value evaluate(const Term& formula, const Bindings& inputs) {
  Value result = record(formula, inputs);
  detail::evaluate({&result, 1});
  return result;
}

} // namespace bench::random
