#include "transforms/rules/statement.hpp"

#include "transforms/algebra.hpp"
#include "transforms/rules/slopes.hpp"

namespace afx::transforms {
namespace {

/// Derivatives of the half types are worked out in float.
DType working_type(DType type) { return is_half(type) ? DType::float32 : type; }

class Statement {
public:
  explicit Statement(const Step& step) : step_(step), formulas_(step.result().spec->device) {
    const auto& statement = std::get<prim::Statement>(step.operation);
    SmallVector<int> stack;
    int input = 0;
    auto number = statement.numbers.begin();
    for (const Instruction instruction : statement.code) {
      Item item{instruction};
      if (instruction.op == Op::input) {
        const StepArray& operand = step.inputs[input];
        item.value = formulas_.array(operand.value, operand.type(), operand.shape(), input);
        item.varies = operand.varies;
        item.input = input++;
      } else if (instruction.op == Op::number) {
        item.value = formulas_.number(*number++);
      } else {
        std::array<Formula, 3> operands;
        for (int i = item.arity() - 1; i >= 0; --i, stack.pop_back()) {
          item.operands[i] = stack.back();
          operands[i] = items_[stack.back()].value;
          item.varies = item.varies || items_[stack.back()].varies;
        }
        item.value = formulas_.apply(instruction, std::span(operands).first(item.arity()));
        item.varies = item.varies && is_inexact(instruction.result_type());
      }
      stack.push_back(count_of(items_));
      items_.push_back(item);
    }
  }

  Value tangent(const Inputs& tangents) {
    SmallVector<Formula, 32> changes;
    for (const Item& item : items_) {
      Formula total;
      if (item.varies && item.input != prim::none) {
        total = formulas_.array(tangents[item.input], item.value.type(), item.value.shape());
      } else if (item.varies) {
        const Application at = application_of(item);
        for (int i = 0; i < item.arity(); ++i) {
          const Formula d = changes[item.operands[i]];
          if (d.is_zero() || (item.instruction.op == Op::where && i == 0)) continue;
          const Formula part = carried(at, i, cast(d, at.operands[i].type()), Direction::forward);
          if (!part.is_zero()) total = total.is_zero() ? part : total + part;
        }
        if (!total.is_zero()) total = cast(total, at.result.type());
      }
      changes.push_back(total);
    }
    if (changes.back().is_zero()) return {};
    return formulas_.value_of(cast(changes.back(), step_.result().type()), step_.result().shape());
  }

  /// Shows `visit` the cotangent of each input that has one.
  template <class Visit> void pull_back(const Value& seed, Visit visit) {
    SmallVector<Formula, 32> cotangents(items_.size());
    cotangents.back() = formulas_.array(seed, step_.result().type(), step_.result().shape());
    for (int id = count_of(items_) - 1; id >= 0; --id) {
      const Item& item = items_[id];
      if (!item.varies || cotangents[id].is_zero()) continue;
      const Formula d = formulas_.summed(cotangents[id], item.value.shape());
      if (item.input != prim::none) {
        visit(item.input, cast(d, item.value.type()));
        continue;
      }
      const Application at = application_of(item);
      for (int i = item.instruction.op == Op::where ? 1 : 0; i < item.arity(); ++i)
        if (items_[item.operands[i]].varies)
          cotangents[item.operands[i]] =
              carried(at, i, cast(d, at.result.type()), Direction::reverse);
    }
  }

  Formulas& formulas() { return formulas_; }

private:
  struct Item {
    int arity() const { return info(instruction.op).arity; }

    Instruction instruction;
    Formula value = {};
    std::array<int, 3> operands = {};
    int input = prim::none;
    bool varies = false;
  };

  Application application_of(const Item& item) const {
    Application at{item.instruction.op, {}, cast(item.value, working_type(item.value.type()))};
    for (int i = 0; i < item.arity(); ++i)
      at.operands[i] =
          cast(items_[item.operands[i]].value, working_type(item.instruction.operand_type(i)));
    return at;
  }

  const Step& step_;
  Formulas formulas_;
  SmallVector<Item, 32> items_;
};

} // namespace

Value tangent_of_statement(const Step& step, const Inputs& tangents) {
  return Statement(step).tangent(tangents);
}

SmallVector<int> needed_by_statement(const Step& step) {
  Statement statement(step);
  SmallVector<int> positions;
  statement.pull_back({}, [&](int /*input*/, Formula cotangent) {
    statement.formulas().list_arrays(cotangent, positions);
  });
  return positions;
}

void pull_back_statement(const Step& step, const Value& seed, std::span<Cotangent* const> totals) {
  Statement statement(step);
  // An array that stands several times in the statement gets one formula.
  SmallVector<Formula, 8> cotangents(totals.size());
  statement.pull_back(seed, [&](int input, Formula cotangent) {
    Formula& total = cotangents[std::ranges::find(totals, totals[input]) - totals.begin()];
    total = total.is_zero() ? cotangent : total + cotangent;
  });
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (cotangents[i].is_zero()) continue;
    const Formula term = statement.formulas().unsummed(cotangents[i]);
    totals[i]->add(statement.formulas().value_of(
        term, term.id == cotangents[i].id ? step.inputs[i].shape() : term.shape()));
  }
}

Value slope_of_call(const Step& step, int operand) {
  ir::Function derivative = *std::get<prim::Call>(step.operation).function;
  derivative.on_host = nullptr;
  derivative.by.insert(std::ranges::upper_bound(derivative.by, operand), operand);
  Values operands;
  for (const StepArray& input : step.inputs) operands.push_back(input.value);
  const runtime::Lock lock;
  return graph::call(*ir::intern(std::move(derivative)), operands);
}

} // namespace afx::transforms
