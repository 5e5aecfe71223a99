#include "jit/contract/fuse_contractions.hpp"

#include "jit/contract/arrange.hpp"
#include "jit/contract/cost.hpp"
#include "jit/contract/masks.hpp"
#include "jit/materialize/results.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// Shares out the sinks of a region among kernels, and then puts those into the program.
class RegionFuser {
public:
  RegionFuser(Program& program, const Region& region, const Target& target)
      : program_(program), region_(region), target_(target) {}

  bool try_draft() {
    if (!std::ranges::all_of(region_.sinks, [&](const Sink& sink) { return try_place(sink); }))
      return false;
    for (int d = 0; d < count_of(drafts_); ++d) {
      for (int member = 0; member < count_of(drafts_[d].members()); ++member) extend(d, member);
      kernels_.push_back(*drafts_[d].arranged(target_));
    }
    return !kernels_.empty();
  }

  bool gains() const {
    SymInt cost = 0;
    for (const TiledNest& kernel : kernels_) cost += cost_in_tiles(kernel, target_);
    return cost < cost_through_memory(program_, region_, kernels_, target_);
  }

  /// Whether its tiles are nearly all padding.
  bool is_wasteful() const {
    return std::ranges::any_of(kernels_, [&](const TiledNest& kernel) {
      return kernel.row_blocks() * kernel.form.rows * kernel.extent(kernel.form.column_axis()) >
             32 * region_.size;
    });
  }

  /// Returns the term of the last kernel.
  int commit(std::optional<ir::ProductTile> tile = {}) {
    for (const int id : region_.unstored) program_[id].keep = Keep::no;
    for (int d = 0; d < count_of(drafts_); ++d)
      skip_hidden_tiles(program_, drafts_[d], kernels_[d]);
    std::vector<int> tuples;
    for (const ContractionDraft& draft : drafts_) {
      TiledNest tiled = *draft.arranged(target_);
      if (tile && target_.is_gpu) share_out_depth(tiled, *tile);
      tuples.push_back(add_term(std::move(tiled), draft.lowering().inputs()));
    }
    for (int d = 0; d < count_of(drafts_); ++d)
      for (int result = tuples[d]; const ContractionDraft::Member& member : drafts_[d].members())
        replace(member, ++result, kernels_[d].form);
    return tuples.back();
  }

private:
  bool try_place(const Sink& sink) {
    const std::optional<SinkPlacement> placement = place(program_, region_, sink);
    if (!placement) return false;
    const auto add = [&](ContractionDraft& draft) { return draft.try_add(sink, *placement); };
    for (int d = count_of(drafts_) - 1; d >= 0; --d)
      if (drafts_[d].suits(sink, *placement) && try_change(d, add)) return true;
    drafts_.emplace_back(program_, region_, placement->loops);
    return try_change(count_of(drafts_) - 1, add);
  }

  void extend(int d, int member) {
    const auto reads_it = [&](const ContractionDraft& other) {
      return std::ranges::count(other.lowering().inputs(), drafts_[d].members()[member].term) > 0;
    };
    while (std::ranges::none_of(drafts_, reads_it) &&
           try_change(d, [&](ContractionDraft& draft) { return draft.try_extend(member); })) {
    }
  }

  /// Leaves a draft as it was, unless the change gives a kernel that can run.
  template <class Change> bool try_change(int d, Change change) {
    ContractionDraft before = drafts_[d];
    if (change(drafts_[d]) && drafts_[d].arranged(target_) && !needs_own_results(d)) return true;
    drafts_[d] = std::move(before);
    return false;
  }

  bool needs_own_results(int d) const {
    std::map<int, int> draft_of;
    for (int own = 0; own < count_of(drafts_); ++own)
      for (const ContractionDraft::Member& member : drafts_[own].members())
        draft_of[member.sink.term] = draft_of[member.term] = own;
    std::vector<bool> is_seen(program_.size());
    for (std::vector open = drafts_[d].lowering().inputs(); !open.empty();) {
      const int id = open.back();
      open.pop_back();
      if (is_seen[id]) continue;
      is_seen[id] = true;
      const auto maker = draft_of.find(id);
      // Nothing can read a term of the region, since none is stored.
      if (maker != draft_of.end() ? maker->second == d : region_.unstored.contains(id)) return true;
      const std::vector<int> needed = maker != draft_of.end()
                                          ? drafts_[maker->second].lowering().inputs()
                                          : program_[id].operands;
      open.insert(open.end(), needed.begin(), needed.end());
    }
    return false;
  }

  int add_term(TiledNest tiled, std::vector<int> inputs) {
    for (Nest::Access& access : tiled.nest.accesses)
      if (access.role == ir::Operand::Role::input)
        access.term = static_cast<int>(std::ranges::find(inputs, access.term) - inputs.begin());
    Term term{prim::Contraction{count_of(program_.contractions)},
              tiled.results[0].array.type,
              {},
              std::move(inputs)};
    term.rules.emplace_back("fused-product");
    if (tiled.form.running_maximum != none) term.rules.emplace_back("running-maximum");
    program_.contractions.push_back(std::move(tiled));
    return program_.add(std::move(term));
  }

  void replace(const ContractionDraft::Member& member, int result, const ir::Contraction& form) {
    if (member.is_auxiliary) return;
    // Stored for the sake of its name, it would have to be exact, which makes the sweep slower.
    if (member.value == form.running_maximum && program_[member.term].keep == Keep::unless_nested)
      program_[member.term].keep = Keep::no;
    program_.replace(member.term, member.rest == 0 ? result : reduce_rest(member, result));
  }

  /// From the result for each row. For positions, the extremes of the rows are the result before.
  int reduce_rest(const ContractionDraft::Member& member, int rows) {
    const Term whole = program_[member.term];
    const ir::Reducer reducer = whole.as<prim::Reduce>()->reducer;
    if (!gives_position(reducer))
      return program_.cast(program_.reduce(reducer, rows, member.rest, whole.shape), whole.type);
    const auto apply = [&](Op op, std::vector<int> operands) {
      return program_.apply(op, DType::int64, std::move(operands));
    };
    const int numbers = program_.iota(member.shape);
    const int best = program_.reduce(reducer, rows - 1, member.rest, {});
    const int length =
        program_.constant(columns_of(program_[whole.operands[0]].shape), DType::int64);
    const int position =
        apply(Op::where, {program_.apply(Op::equal, DType::boolean, {numbers, best}),
                          apply(Op::add, {apply(Op::multiply, {numbers, length}), rows}),
                          program_.constant(0, DType::int64)});
    return program_.reduce(ir::Reducer::max, position, member.rest, whole.shape);
  }

  Program& program_;
  const Region& region_;
  const Target& target_;
  std::vector<ContractionDraft> drafts_;
  std::vector<TiledNest> kernels_;
};

/// Nothing if BLAS does all of a region by itself, with its flags, scalars and casts.
std::optional<Regions> kind_of(const Program& program, const Region& region) {
  const auto is_linear = [&](int id) {
    const Term& term = program[id];
    if (const auto* reduce = term.as<prim::Reduce>())
      return info(reduce->reducer).adds || reduce->reducer == ir::Reducer::mean;
    return !term.is(prim::Kind::elementwise) || term.applies(Op::cast) || term.applies(Op::add) ||
           term.applies(Op::subtract) || term.applies(Op::negative) ||
           ((term.applies(Op::multiply) || term.applies(Op::divide)) &&
            std::ranges::any_of(term.operands, [&](int x) { return program[x].size() == 1; }));
  };
  if (!std::ranges::all_of(region.unstored, is_linear) ||
      !std::ranges::all_of(region.sinks, is_linear, &Sink::term))
    return Regions::nonlinear;
  const auto stores = [](const Sink& sink) { return sink.kind == Sink::Kind::store; };
  return std::ranges::all_of(region.sinks, stores) ? std::nullopt : std::optional(Regions::linear);
}

bool try_fuse(Program& program, const Region& region, const Target& target, Regions wanted) {
  const bool was_tiled = std::ranges::any_of(
      region.products, [&](int product) { return program[product].marks.is_tiled; });
  if (!was_tiled && kind_of(program, region) != wanted) return false;
  RegionFuser fuser(program, region, target);
  // BLAS is no longer an option for a product that was tiled before.
  if (!fuser.try_draft() || (was_tiled ? fuser.is_wasteful() : !fuser.gains())) return false;
  fuser.commit();
  return true;
}

void store_from_tiles(Program& program, int product, const Target& target) {
  const Region alone = region_alone(program, product);
  RegionFuser fuser(program, alone, target);
  if (fuser.try_draft()) fuser.commit();
}

} // namespace

void fuse_contractions(Program& program, const Trace& trace, const Target& target, Regions wanted) {
  bool has_fused = false;
  std::vector<bool> is_decided(program.size());
  const int given_terms = target.is_interpreted || target.is_stepwise() ? 0 : program.size();
  for (int id = 0; id < given_terms; ++id) {
    if (!is_worth_tiling(program, id)) continue;
    if (!is_decided[id]) {
      const Region region = region_of(program, id);
      for (const int product : region.products) is_decided[product] = true;
      if (try_fuse(program, region, target, wanted)) {
        has_fused = true;
        for (const int product : region.products) program[product].marks = {};
      }
    }
    if (program[id].marks.is_tiled) store_from_tiles(program, id, target);
  }
  if (has_fused) {
    program.sort();
    keep_what_stays_needed(program, trace);
  }
}

int try_generate_product(Program& program, int product, ir::ProductTile tile,
                         const Target& target) {
  if (target.is_interpreted || target.is_stepwise()) return none;
  Region region = region_of(program, product);
  // Its tiles add in an order of their own, so nothing that may be read later can stay unstored.
  if (region.products.size() > 1 || region.sinks.size() != 1 ||
      region.sinks[0].kind != Sink::Kind::store ||
      std::ranges::any_of(region.unstored, [&](int id) { return program[id].is_kept(); }))
    region = region_alone(program, product);
  RegionFuser fuser(program, region, target);
  return fuser.try_draft() ? fuser.commit(tile) : none;
}

} // namespace afx::jit
