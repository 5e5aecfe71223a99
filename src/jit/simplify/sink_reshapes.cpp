#include "jit/simplify/sink_reshapes.hpp"

#include "jit/indexing.hpp"
#include "support/reshape_maps.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace afx::jit {
namespace {

/// A smaller array lies in the cache, and its plans had better not depend on how its extents
/// divide.
constexpr int64_t least_elements = 256 * kibibyte;

/// Whether a kernel can compute a term at any flat position, and so read it through a reshape.
bool is_in_order(const Program& program, int id, int depth = 8) {
  const Term& term = program[id];
  if (term.is<prim::Input>()) return term.layout().is_row_major();
  if (term.is(prim::Kind::reindexing)) return term.is_kept();
  return !term.is(prim::Kind::elementwise) || term.is_kept() || depth == 0 ||
         std::ranges::all_of(term.operands, [&](int operand) {
           return program[operand].size() == 1 || (program[operand].shape == term.shape &&
                                                   is_in_order(program, operand, depth - 1));
         });
}

/// The elementwise work that ends in one term, and that nothing else needs.
class Region {
public:
  Region(Program& program, int end) : program_(program), end_(end) {
    const SymShape& shape = domain_of(program, end);
    members_.insert(end);
    std::set<int, std::greater<>> frontier(program[end].operands.begin(),
                                           program[end].operands.end());
    while (!frontier.empty()) {
      const int id = frontier.extract(frontier.begin()).value();
      const Term& term = program[id];
      const auto is_member = [&](int user) { return members_.contains(user); };
      if (term.shape != shape || term.is_kept() || term.marks.unfused ||
          !std::ranges::all_of(term.users, is_member))
        continue;
      if (term.is_flat_view()) consider(id);
      if (!term.is(prim::Kind::elementwise)) continue;
      members_.insert(id);
      frontier.insert(term.operands.begin(), term.operands.end());
    }
  }

  void sink() {
    if (reshape_ == none) return;
    const Term end = program_[end_];
    const int result = end.is<prim::Reduce>() ? reduced(end) : stored(end);
    if (result != none) program_.replace(end_, result);
  }

private:
  void consider(int id) {
    const Term& view = program_[id];
    const Term& source = program_[view.operands[0]];
    if (reshape_ != none || source.size() != view.size() ||
        view.as<prim::View>()->map != flat_map(source.shape, view.shape) ||
        is_in_order(program_, view.operands[0]))
      return;
    const auto map = splitting_map(view.shape, source.shape);
    if (!map) return;
    reshape_ = id;
    fine_ = source.shape;
    split_ = *map;
  }

  /// A term that broadcasts to the region's shape, as one that broadcasts to the finer shape.
  int refined(int id) {
    if (id == reshape_) return program_[id].operands[0];
    if (const auto known = refined_.find(id); known != refined_.end()) return known->second;
    Term term = program_[id];
    if (!members_.contains(id)) {
      if (term.shape.ndim() == 0) return id;
      const IndexMap map = IndexMap::broadcast(term.shape, program_[reshape_].shape).after(split_);
      SymShape shape = fine_;
      for (int loop = 0; loop < shape.ndim(); ++loop)
        if (std::ranges::count(map.links(), loop, &IndexMap::Link::loop) == 0) shape[loop] = 1;
      return refined_[id] = program_.view(id, map, shape);
    }
    for (int& operand : term.operands) operand = refined(operand);
    return refined_[id] =
               program_.add({term.primitive, term.type, fine_, term.operands, term.marks});
  }

  int stored(const Term& end) {
    const int value = refined(end_);
    program_[value].rules.emplace_back("sink-reshape");
    return program_.add({prim::Update{flat_map(end.shape, fine_), true},
                         end.type,
                         end.shape,
                         {program_.add({prim::Uninitialized(), end.type, end.shape}), value}});
  }

  int reduced(const Term& end) {
    const auto& reduce = *end.as<prim::Reduce>();
    if (gives_pair(reduce.reducer) || reduce.is_batch) return none;
    AxisSet axes = 0;
    SymShape left;
    for (int loop = 0; loop < fine_.ndim(); ++loop) {
      const auto link = std::ranges::find(split_.links(), loop, &IndexMap::Link::loop);
      if (link == split_.links().end()) continue;
      if (contains(reduce.axes, link->axis)) axes |= 1U << loop;
      else left.push_back(fine_[loop]);
    }
    const bool is_merged = left.ndim() != squeezed(end.shape).ndim();
    const int result = program_.reduce(reduce.reducer, refined(end.operands[0]), axes,
                                       is_merged ? left : end.shape);
    program_[result].marks = end.marks;
    program_[result].rules.emplace_back("sink-reshape");
    if (!is_merged) return result;
    return program_.add(
        {prim::View{flat_map(left, end.shape), true}, end.type, end.shape, {result}});
  }

  Program& program_;
  int end_;
  std::set<int> members_;
  int reshape_ = none;
  SymShape fine_;
  IndexMap split_;
  std::map<int, int> refined_;
};

} // namespace

void sink_reshapes(Program& program) {
  int first = 0;
  while (first < program.size() && !program[first].is_flat_view()) ++first;
  for (int id = program.size() - 1; id > first; --id) {
    const Term& term = program[id];
    const bool ends_kernel = term.is<prim::Reduce>() ||
                             (term.is(prim::Kind::elementwise) && term.keep >= Keep::unless_tiled);
    if (ends_kernel && term.is_live() && !term.marks.unfused &&
        domain_of(program, id).elements() >= least_elements)
      Region(program, id).sink();
  }
}

} // namespace afx::jit
