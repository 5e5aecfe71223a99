#include "jit/simplify/write_chains.hpp"

#include "jit/simplify/piecewise.hpp"

#include <algorithm>
#include <set>

namespace afx::jit {
namespace {

/// It makes guards only if the answer is yes, since a plan that takes it for no stays right.
bool surely_overwrites(const Program& program, int later, int earlier) {
  const auto overwrites = [&] {
    const std::optional<Box> inner = Box::of(program, earlier);
    const std::optional<Box> outer = Box::of(program, later);
    return inner && outer && inner->without(*outer).empty();
  };
  if (const SizeTape::Recording unguarded(nullptr); !overwrites()) return false;
  return overwrites();
}

/// Positive if a box lies past another, and negative if it lies before, on the first axis on which
/// they are apart; else 0. The magnitude is 1 more than that axis.
int side_of(const Box& box, const Box& other) {
  for (int axis = 0; axis < box.start.ndim(); ++axis) {
    if (box.start[axis] >= other.start[axis] + other.extents[axis]) return axis + 1;
    if (other.start[axis] >= box.start[axis] + box.extents[axis]) return -axis - 1;
  }
  return 0;
}

/// The writes from one on that keep moving one way, with nothing reading the arrays between them.
std::vector<int> run_from(const Program& program, int first) {
  std::vector run{first};
  std::optional<Box> last = Box::of(program, first);
  for (int way = 0; last && program.is_private(run.back());) {
    const int next = next_write(program, run.back());
    const auto box =
        next != none && is_plain_write(program, next) ? Box::of(program, next) : std::nullopt;
    const int side = box ? side_of(*box, *last) : 0;
    if (side == 0 || (way != 0 && side != way)) break;
    way = side;
    last = box;
    run.push_back(next);
  }
  return run;
}

} // namespace

std::vector<bool> terms_that_check(const Program& program) {
  std::vector<bool> checks(program.size());
  for (int id = 0; id < program.size(); ++id) {
    const Term& term = program[id];
    checks[id] = term.marks.is_unchecked || std::ranges::any_of(term.operands, [&](int operand) {
                   return checks[operand] && !program[operand].is_kept() &&
                          !program[operand].is(prim::Kind::write);
                 });
  }
  return checks;
}

int next_write(const Program& program, int id) {
  const auto is_write = [&](int user) { return program[user].base() == id; };
  const auto& users = program[id].users;
  return std::ranges::count_if(users, is_write) == 1 ? *std::ranges::find_if(users, is_write)
                                                     : none;
}

bool is_plain_write(const Program& program, int id) {
  return program[id].is<prim::Update>() && program[id].is_live() && !program[id].marks.unfused &&
         !program[id].is_patch();
}

bool kernel_reads(const Program& program, int id, int source) {
  std::set<int> seen;
  for (std::vector open{id}; !open.empty();) {
    const int next = open.back();
    open.pop_back();
    if (next == source) return true;
    const Term& term = program[next];
    if (program.is_fusible(next) && term.traits().barrier == nullptr && seen.insert(next).second)
      open.insert(open.end(), term.operands.begin(), term.operands.end());
  }
  return false;
}

void gather_independent_writes(Program& program) {
  constexpr std::size_t least_writes = 4;
  for (int id = 0, count = program.size(); id < count; ++id) {
    if (!is_plain_write(program, id) || !program.is_private(id)) continue;
    if (const SizeTape::Recording unguarded(nullptr); run_from(program, id).size() < least_writes)
      continue;
    const std::vector<int> run = run_from(program, id);
    int base = program[id].base();
    if (std::ranges::any_of(run, [&](int write) {
          const int value = program[write].operands[1];
          return program[value].is<prim::Product>() || kernel_reads(program, value, base);
        }))
      continue;
    // As new terms they come after all their values.
    for (const int write : run) {
      const Term& old = program[write];
      base = program.add(
          {prim::Update{old.as<prim::Update>()->region, false, true, write != run.front()},
           old.type,
           old.shape,
           {base, old.operands[1]}});
    }
    program.replace(run.back(), base);
  }
}

void drop_dead_writes(Program& program) {
  const std::vector<bool> checks = terms_that_check(program);
  for (int id = 0; id < program.size(); ++id) {
    if (!is_plain_write(program, id) || checks[id]) continue;
    int later = id;
    for (int step = 0; step < longest_chain && program.is_private(later); ++step) {
      later = next_write(program, later);
      if (later == none) break;
      if (!surely_overwrites(program, later, id)) continue;
      program.replace(id, program[id].base());
      break;
    }
  }
}

} // namespace afx::jit
