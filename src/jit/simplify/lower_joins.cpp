#include "jit/simplify/lower_joins.hpp"

#include "jit/indexing.hpp"
#include "jit/simplify/piecewise.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// A choice visits every piece at each element, so more than this are always written.
constexpr int most_choices = 8;

SymInt length_of(const Program& program, const prim::Concatenate& join, int piece) {
  return join.adds_axis ? 1 : program[piece].shape[join.axis];
}

/// Whether writing the pieces one by one would fill each cache line of a large array in several
/// goes.
bool interleaves(const Program& program, const Term& term) {
  constexpr int line_bytes = 64;
  const auto& join = *term.as<prim::Concatenate>();
  SymInt run = size_of(term.type);
  for (int axis = join.axis + 1; axis < term.shape.ndim(); ++axis) run *= term.shape[axis];
  SymInt shortest = term.shape[join.axis];
  for (const int piece : term.operands) shortest = min(shortest, length_of(program, join, piece));
  return term.bytes() > run * term.shape[join.axis] && shortest * run < line_bytes &&
         term.bytes() > 64 * kibibyte;
}

/// A piece, stretched over the whole of the join. Outside its own range it repeats its ends.
int stretched(Program& program, const Term& term, int piece, int position, SymInt start) {
  const auto& join = *term.as<prim::Concatenate>();
  const SymInt length = length_of(program, join, piece);
  SymShape line = term.shape;
  line[join.axis] = 1;
  if (length == 1) return program.view(piece, aligned(program[piece].shape, line), line);
  const DType type = program[position].type;
  const auto with = [&](Op op, int x, SymInt bound) {
    return program.apply(op, type, {x, program.constant(bound, type)});
  };
  const int index =
      with(Op::minimum, with(Op::maximum, with(Op::subtract, position, start), 0), length - 1);
  return program.add({prim::Gather{IndexMap::identity(line), 1U << join.axis},
                      term.type,
                      term.shape,
                      {piece, program.cast(index, DType::int64)}});
}

int chosen_among_pieces(Program& program, int id) {
  const Term term = program[id];
  const auto& join = *term.as<prim::Concatenate>();
  const int position = program.positions(term.shape, join.axis);
  const DType type = program[position].type;
  int chosen = none;
  SymInt start = 0;
  for (const int piece : term.operands) {
    const int part = stretched(program, term, piece, position, start);
    chosen = chosen == none
                 ? part
                 : program.apply(Op::where, term.type,
                                 {program.apply(Op::less, DType::boolean,
                                                {position, program.constant(start, type)}),
                                  chosen, part});
    start += length_of(program, join, piece);
  }
  return chosen;
}

class JoinLowering {
public:
  explicit JoinLowering(Program& program) : program_(program), count_(program.size()) {}

  void run() {
    forward_slices();
    program_.sort();
    count_ = program_.size();
    write_stored_arrays();
    program_.sort();
    for (int id = program_.size() - 1; id >= 0; --id) {
      if (!program_[id].is<prim::Concatenate>() || !program_[id].is_live()) continue;
      Piecewise closed(program_);
      replace(id, has_few_pieces(id) ? chosen_among_pieces(program_, id) : written(closed, id));
    }
  }

private:
  bool has_few_pieces(int id) const { return count_of(program_[id].operands) <= most_choices; }

  bool goes_to_memory(int id) const {
    return program_[id].is_kept() || std::ranges::any_of(program_[id].users, [&](int user) {
             return program_[user].is(prim::Kind::library) || program_[user].base() == id;
           });
  }

  template <class Test> Piecewise opening_joins(Test is_wanted) const {
    Piecewise pieces(program_);
    for (int id = 0; id < count_; ++id)
      if (!goes_to_memory(id) && !program_[id].marks.unfused &&
          (program_[id].is<prim::Concatenate>() ? is_wanted(id) : pieces.follows_open(id)))
        pieces.open(id);
    return pieces;
  }

  void forward_slices() {
    Piecewise pieces = opening_joins([](int) { return true; });
    for (int id = count_ - 1; id >= 0; --id)
      if (program_[id].is<prim::View>() && program_[id].is_live() && pieces.follows_open(id))
        if (const std::optional<int> formula = pieces.formula_of(id)) replace(id, *formula);
  }

  void write_stored_arrays() {
    // A join that a reduction or a gather reads is better fused with that, and with what follows.
    std::vector<bool> is_fused(count_);
    for (int id = count_ - 1; id >= 0; --id) {
      const Term& term = program_[id];
      const bool passes_on = term.is(prim::Kind::elementwise) || term.is(prim::Kind::join) ||
                             (term.is<prim::View>() && !term.is_flat_view());
      for (const int operand : term.operands)
        if (term.is_live() && !term.is(prim::Kind::library) && operand != term.base() &&
            (!passes_on || is_fused[id]))
          is_fused[operand] = true;
    }
    const auto is_wanted = [&](int id) {
      return !has_few_pieces(id)
                 ? !is_fused[id]
                 : (!is_fused[id] || goes_to_memory(id)) && !interleaves(program_, program_[id]);
    };
    Piecewise pieces = opening_joins(is_wanted);
    for (int id = count_ - 1; id >= 0; --id)
      if (program_[id].is_live() && goes_to_memory(id) &&
          (program_[id].is<prim::Concatenate>() ? is_wanted(id) : pieces.follows_open(id)))
        replace(id, written(pieces, id));
  }

  int written(Piecewise& pieces, int id) {
    std::vector<Patch> patches;
    pieces.cover(id, Box::whole(program_[id].shape), patches);
    const int empty = program_.add({prim::Uninitialized(), program_[id].type, program_[id].shape});
    return write_patches(program_, empty, patches);
  }

  void replace(int id, int replacement) {
    program_[replacement].marks.unfused |= program_[id].marks.unfused;
    program_.replace(id, replacement);
  }

  Program& program_;
  int count_; ///< Of the terms that were there at the start of a step.
};

} // namespace

void lower_joins(Program& program) {
  for (int id = 0; id < program.size(); ++id)
    if (program[id].is<prim::Concatenate>()) return JoinLowering(program).run();
}

} // namespace afx::jit
