#include "jit/simplify/merge_equal.hpp"

#include "ir/attributes.hpp"

#include <boost/container_hash/hash.hpp>

#include <unordered_map>

namespace afx::jit {
namespace {

/// All that makes a term's value, with its sizes as they are in this evaluation.
struct Signature {
  Signature(const Program& program, const Term& term, std::span<const Number> numbers) {
    const auto add_size = [&](SymInt size) {
      sizes.push_back(size);
      words.push_back(size.hint());
    };
    const auto add = Overloaded{
        add_size,
        [&](const Number& number) {
          words.push_back(-1 - static_cast<int64_t>(number.type));
          words.insert(words.end(), number.bits.begin(), number.bits.end());
        },
        [&](const IndexMap& map) {
          words.push_back(count_of(map.links()));
          for (const auto& [axis, loop, step] : map.links()) {
            words.insert(words.end(), {axis, loop});
            add_size(step);
          }
        },
        [&](const ir::Function* function) { words.push_back(std::bit_cast<int64_t>(function)); },
        [&](auto scalar) { words.push_back(static_cast<int64_t>(scalar)); }};
    prim::for_each_attribute(std::array{term.primitive.index(), term.operands.size()}, add);
    add(term.type);
    prim::for_each_attribute(term.shape, add);
    prim::for_each_attribute(term.marks, add);
    prim::for_each_attribute(term.primitive, add);
    for (const int operand : term.operands) {
      if (const auto* scalar = program[operand].as<prim::Scalar>()) add(numbers[scalar->position]);
      else add(operand);
    }
  }

  std::vector<int64_t> words;
  std::vector<SymInt> sizes;
};

/// Two arrays that are filled with one number are made apart, since each is likely to be written
/// to. Every process must make the same collectives, whatever its sizes.
bool may_merge(const Program& program, const Term& term) {
  const auto is_scalar = [&](int operand) { return program[operand].is<prim::Scalar>(); };
  const bool is_fill = term.is<prim::Apply>() && term.shape.ndim() > 0 &&
                       std::ranges::all_of(term.operands, is_scalar);
  return term.is_live() && !term.marks.unfused && !is_fill && !term.is<prim::Scalar>() &&
         !term.is<prim::Collective>() && !term.is<prim::Result>();
}

} // namespace

void merge_equal_terms(Program& program, std::span<const Number> numbers) {
  std::unordered_map<std::vector<int64_t>, int, boost::hash<std::vector<int64_t>>> known;
  for (int id = 0; id < program.size(); ++id) {
    if (!may_merge(program, program[id])) continue;
    const Signature own(program, program[id], numbers);
    const int first = known.try_emplace(own.words, id).first->second;
    // Comparing the sizes makes it a guard that they stay equal.
    if (first == id || own.sizes != Signature(program, program[first], numbers).sizes) continue;

    for (int i = 0; i < count_of(program[id].operands); ++i)
      if (const auto* scalar = program[program[id].operands[i]].as<prim::Scalar>())
        program.equal_numbers.emplace_back(
            scalar->position, program[program[first].operands[i]].as<prim::Scalar>()->position);
    if (program[id].result_count == 0) program.replace(id, first);
    for (int i = 1; i <= program[id].result_count; ++i) program.replace(id + i, first + i);
  }
}

} // namespace afx::jit
