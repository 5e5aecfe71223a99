#include "jit/simplify/merge_equal.hpp"

#include "ir/attributes.hpp"

#include <map>

namespace afx::jit {
namespace {

/// All that makes a term's value, with its sizes as they are in this evaluation.
struct Signature {
  Signature(const Program& program, const Term& term, const Trace& trace,
            bool trusts_coincidences) {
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
            if (loop != IndexMap::constant) {
              add_size(step);
              continue;
            }
            offsets.push_back(step);
            words.insert(words.end(),
                         {trusts_coincidences ? 0 : step.identity().first, step.hint()});
          }
        },
        [&](const ir::Function* function) { words.push_back(std::bit_cast<int64_t>(function)); },
        [&](auto scalar) { words.push_back(static_cast<int64_t>(scalar)); }};
    prim::for_each_attribute(std::array{term.primitive.index(), term.operands.size()}, add);
    add(term.type);
    prim::for_each_attribute(term.shape, add);
    prim::for_each_attribute(term.marks, add);
    if (const auto* input = term.as<prim::Input>(); input != nullptr && trusts_coincidences) {
      const runtime::Place place = trace[input->memory.address].place;
      words.insert(words.end(), {std::bit_cast<int64_t>(place.storage), place.byte,
                                 place.storage == nullptr ? input->memory.address : 0});
      prim::for_each_attribute(input->strides, add);
    } else {
      prim::for_each_attribute(term.primitive, add);
    }
    for (const int operand : term.operands) {
      const auto* scalar = program[operand].as<prim::Scalar>();
      if (scalar != nullptr && trusts_coincidences) add(trace.numbers()[scalar->position]);
      else add(operand);
    }
  }

  std::vector<int64_t> words;
  std::vector<SymInt> sizes;
  std::vector<SymInt> offsets;
};

/// Two arrays that are filled with one number are made apart, since each is likely to be written
/// to. Every process must make the same collectives, whatever its sizes.
bool may_merge(const Program& program, const Term& term) {
  const auto is_scalar = [&](int operand) { return program[operand].is<prim::Scalar>(); };
  const bool is_fill = term.is<prim::Apply>() && term.shape.ndim() > 0 &&
                       std::ranges::all_of(term.operands, is_scalar);
  return term.is_live() && !term.marks.unfused && !is_fill && !term.is<prim::Scalar>() &&
         !term.is<prim::Uninitialized>() && !term.is<prim::Collective>() &&
         !term.is<prim::Result>();
}

void note_coincidences(Program& program, const Term& a, const Term& b) {
  Coincidences& found = program.coincidences;
  if (const auto* input = a.as<prim::Input>())
    found.addresses.emplace_back(input->memory.address, b.as<prim::Input>()->memory.address);
  for (std::size_t i = 0; i < a.operands.size(); ++i)
    if (const auto* scalar = program[a.operands[i]].as<prim::Scalar>())
      found.numbers.emplace_back(scalar->position,
                                 program[b.operands[i]].as<prim::Scalar>()->position);
}

} // namespace

void merge_equal_terms(Program& program, const Trace& trace, bool trusts_coincidences) {
  std::map<std::vector<int64_t>, int> known;
  for (int id = 0; id < program.size(); ++id) {
    if (!may_merge(program, program[id])) continue;
    const Signature own(program, program[id], trace, trusts_coincidences);
    const int first = known.try_emplace(own.words, id).first->second;
    if (first == id) continue;
    const Signature other(program, program[first], trace, trusts_coincidences);
    if (own.sizes != other.sizes) continue; // The comparison is the guard that they stay equal.
    note_coincidences(program, program[id], program[first]);
    for (std::size_t i = 0; i < own.offsets.size(); ++i)
      program.coincidences.offsets.emplace_back(own.offsets[i], other.offsets[i]);
    if (program[id].result_count == 0) program.replace(id, first);
    for (int i = 1; i <= program[id].result_count; ++i) program.replace(id + i, first + i);
  }
}

} // namespace afx::jit
