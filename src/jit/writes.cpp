#include "jit/writes.hpp"

#include "jit/indexing.hpp"
#include "jit/simplify/piecewise.hpp"

#include <set>

namespace afx::jit {

bool reads_what_is_written(const Program& program, int write, int operand) {
  const int base = program[write].base();
  const SymShape& domain = domain_of(program, write);
  const auto seen_at = [&](const IndexMap& at) {
    return at.applied_to(program[base].layout(), domain);
  };
  const auto* update = program[write].as<prim::Update>();

  // A term, and where it is read; no map stands for computed indices.
  using Read = std::pair<int, std::optional<IndexMap>>;
  constexpr std::size_t most_reads = 1024;
  std::set<Read> seen;
  std::vector<Read> open(1, {operand, std::nullopt});
  if (update != nullptr) open[0].second = IndexMap::identity(domain);
  while (!open.empty()) {
    const auto [id, at] = std::move(open.back());
    open.pop_back();
    const Term& term = program[id];
    if (id == base) {
      if (!at || !seen_at(*at).is_apart_or_same(seen_at(update->region))) return true;
    } else if (id > base && (term.is(prim::Kind::elementwise) || term.is(prim::Kind::reindexing)) &&
               !term.is_kept() && seen.emplace(id, at).second) {
      if (seen.size() > most_reads) return true;
      for (const int below : term.operands) {
        const bool is_known =
            at && !term.is<prim::Gather>() && (!term.is_flat_view() || below == base);
        open.emplace_back(below, is_known ? std::optional(operand_map(program, id, below, *at))
                                          : std::nullopt);
      }
    }
  }
  return false;
}

std::optional<std::vector<Slab>> frame_of(const Program& program, int write, const Target& target) {
  const Term& term = program[write];
  const auto* update = term.as<prim::Update>();
  // The chunks of a stepwise plan hold only what their loops touch.
  if (update == nullptr || update->is_patch || target.is_stepwise() ||
      2 * domain_of(program, write).elements() < term.size())
    return std::nullopt;
  const std::optional<Box> box = Box::of(program, write);
  if (!box) return std::nullopt;

  std::vector<Slab> slabs;
  SymInt count = 1;
  for (int axis = 0; axis < term.shape.ndim(); ++axis) {
    const SymInt pitch = term.size() / count;
    const SymInt stride = pitch / term.shape[axis];
    const SymInt before = box->start[axis] * stride;
    const SymInt after = (box->start[axis] + box->extents[axis]) * stride;
    if (before > 0) slabs.push_back({0, before, count, pitch});
    if (after < pitch) slabs.push_back({after, pitch - after, count, pitch});
    count *= term.shape[axis];
  }
  return slabs;
}

} // namespace afx::jit
