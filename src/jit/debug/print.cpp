#include "jit/debug/print.hpp"

#include "ir/attributes.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace afx::jit {
namespace {

/// The index of each axis that has one, such as `[0: i0 + 1, 1: 2 i1]`.
std::string map_text(const IndexMap& map) {
  std::string out;
  int axis = none;
  for (const IndexMap::Link& link : map.links()) {
    if (std::exchange(axis, link.axis) == link.axis) out += " + ";
    else out += fmt::format("{}{}: ", out.empty() ? "" : ", ", axis);
    const int64_t step = link.step.hint();
    if (link.is_offset()) out += std::to_string(step);
    else out += fmt::format("{}i{}", step == 1 ? "" : fmt::format("{} ", step), link.loop);
  }
  return "[" + out + "]";
}

std::string axes_text(AxisSet axes) {
  Shape list;
  for (int axis = 0; axes >> axis != 0; ++axis)
    if (contains(axes, axis)) list.push_back(axis);
  return "axes " + text(list);
}

std::string attributes_text(const prim::Input& input) {
  return fmt::format("entry {}, strides {}{}", input.memory.address, text(input.strides.hint()),
                     input.memory.is_donatable   ? ", donatable"
                     : input.memory.is_updatable ? ", updatable"
                                                 : "");
}

std::string attributes_text(const prim::Gemm& gemm) {
  const auto& call = gemm.call;
  return fmt::format("{} {}{}, m={} n={} k={}", name_of(call.routine), static_cast<char>(call.a.op),
                     static_cast<char>(call.b.op), call.m.hint(), call.n.hint(), call.k.hint());
}

/// In the order of their declaration, without the zeros at the end.
template <class Primitive> std::string attributes_text(const Primitive& primitive) {
  std::vector<std::string> words;
  prim::for_each_attribute(
      primitive, Overloaded{[&](const IndexMap& map) { words.push_back(map_text(map)); },
                            [&](SymInt size) { words.push_back(std::to_string(size.hint())); },
                            [&](const Number& number) { words.emplace_back(text(number.type)); },
                            [&](const ir::Function* function) { words.push_back(function->name); },
                            [&](AxisSet axes) { words.push_back(axes_text(axes)); },
                            [&](DType type) { words.emplace_back(text(type)); },
                            [&](Op op) { words.emplace_back(info(op).name); },
                            [&](ir::Transpose op) { words.emplace_back(1, static_cast<char>(op)); },
                            [&](auto scalar) {
                              if constexpr (requires { ir::name_of(scalar); })
                                words.emplace_back(ir::name_of(scalar));
                              else words.push_back(std::to_string(static_cast<int64_t>(scalar)));
                            }});
  const std::size_t least = words.size() == 1 ? 1 : 0;
  while (words.size() > least && words.back() == "0") words.pop_back();
  return fmt::to_string(fmt::join(words, ", "));
}

} // namespace

std::string text_of(const Program& program, int id) {
  const Term& term = program[id];
  const std::string attributes =
      std::visit([](const auto& primitive) { return attributes_text(primitive); }, term.primitive);
  std::string line = fmt::format(
      "%{}: {} = ", id,
      term.result_count > 0 ? "tuple"
                            : fmt::format("{} {}", text(term.type), text(term.shape.hint())));
  if (term.is<prim::Apply>()) line += attributes;
  else if (attributes.empty()) line += term.traits().name;
  else line += fmt::format("{}<{}>", term.traits().name, attributes);
  if (!term.operands.empty()) line += fmt::format("(%{})", fmt::join(term.operands, ", %"));

  std::vector<std::string_view> remarks = term.rules;
  if (term.is_materialized()) remarks.push_back(term.materialized_because);
  else if (term.is_kept())
    remarks.emplace_back(term.keep == Keep::unless_nested ? "kept unless nested" : "kept");
  return remarks.empty() ? line : fmt::format("{}  # {}", line, fmt::join(remarks, "; "));
}

std::string text_of(const Program& program) {
  std::string out;
  for (int id = 0; id < program.size(); ++id)
    if (program[id].is_live()) out += fmt::format("  {}\n", text_of(program, id));
  return out;
}

} // namespace afx::jit
