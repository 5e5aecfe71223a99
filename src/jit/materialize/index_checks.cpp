#include "jit/materialize/index_checks.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// Whether a view shows every element of its source.
bool shows_all(const Term& view, const Term& source) {
  if (view.size() != source.size()) return false;
  const SymLayout layout =
      view.as<prim::View>()->map.applied_to(SymLayout::row_major(source.shape), view.shape);
  // Each stride must be the number of elements that the axes with smaller strides span.
  SymInt spanned = 1;
  for (int found = 0; found < squeezed(view.shape).ndim(); ++found) {
    int axis = 0;
    while (axis < view.shape.ndim() &&
           (view.shape[axis] == 1 || abs(layout.strides[axis]) != spanned))
      ++axis;
    if (axis == view.shape.ndim()) return false;
    spanned *= view.shape[axis];
  }
  return true;
}

} // namespace

void complete_index_checks(Program& program) {
  int first = 0;
  while (first < program.size() && !program[first].marks.is_unchecked) ++first;
  std::vector<bool> follows_check(program.size());
  for (int id = first; id < program.size(); ++id)
    follows_check[id] = program[id].marks.is_unchecked ||
                        std::ranges::any_of(program[id].operands,
                                            [&](int operand) { return follows_check[operand]; });

  std::vector<bool> is_whole(program.size());
  for (int id = program.size() - 1; id >= first; --id) {
    Term& term = program[id];
    if (!follows_check[id]) continue;
    if (term.marks.is_unchecked && !is_whole[id]) term.keep = Keep::yes;
    // A rewrite may compute only a part of a product, but of no other call or barrier.
    const bool is_stored = term.traits().barrier != nullptr ||
                           (term.is(prim::Kind::library) && !term.is<prim::Product>());
    if (!is_whole[id] && term.keep < Keep::unless_tiled && !(is_stored && term.is_live())) continue;
    if (term.is<prim::View>() && !shows_all(term, program[term.operands[0]])) continue;
    for (int i = term.is<prim::Gather>() ? 1 : 0; i < count_of(term.operands); ++i)
      is_whole[term.operands[i]] = true;
  }
}

} // namespace afx::jit
