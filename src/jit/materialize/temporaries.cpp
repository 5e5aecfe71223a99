#include "jit/materialize/temporaries.hpp"

#include "jit/indexing.hpp"
#include "jit/writes.hpp"

#include <algorithm>
#include <map>

namespace afx::jit {
namespace {

constexpr int read_cost = 2;
/// What a read costs besides, if it is one of many that miss the alignment of cache lines.
constexpr int shifted_read_cost = 4;
/// Work up to this cost hides behind the memory traffic of its consumer.
constexpr int cheap = 24;
constexpr int nested_loop_operations = 8;

/// What it takes to compute a term inside a consumer.
struct Estimate {
  int cost = 0;              ///< Instructions per element.
  std::vector<int> sources;  ///< The arrays it reads; the first few.
  SymInt largest_source = 0; ///< In elements, looking through reductions.
  bool is_dense = true;      ///< All its sources are row-major and of its own shape.
  int reads = 0;             ///< From memory, for each element.
  int kernels = 0;           ///< How many compute it so far.
  int whole_kernels = 0;     ///< Of those, how many need more than a small part.
};

/// Whether two loops step along one axis together. A GPU computes such a term once for each tile.
bool is_window(const IndexMap& map) {
  return std::ranges::adjacent_find(map.links(), [](IndexMap::Link a, IndexMap::Link b) {
           return a.axis == b.axis && !a.is_offset() && a.step == b.step;
         }) != map.links().end();
}

class Materializer {
public:
  Materializer(Program& program, const Target& target)
      : program_(program), target_(target), estimates_(program.size()),
        first_write_(program.size(), program.size()), is_grown_(program.size()) {}

  void run() {
    for (int id = 0; id < program_.size(); ++id)
      if (program_[id].is_live()) materialize_what_must_be(id);
    for (int id = 0; id < program_.size(); ++id)
      if (program_[id].is_live()) estimate(id);
    for (int id = program_.size() - 1; id >= 0; --id) {
      const Term& term = program_[id];
      if (term.is_kept() && !term.is_materialized() && estimates_[id].kernels == 0)
        materialize(id, "it is a result");
      if (term.is_live() && term.is_materialized() && !term.is<prim::Result>() && !is_grown_[id])
        grow(id);
    }
    for (int id = 0; id < program_.size(); ++id)
      if (program_[id].keep == Keep::unless_nested)
        program_[id].keep = is_source(id) ? Keep::yes : Keep::no;
  }

private:
  /// How the kernel being grown needs a term.
  struct Need {
    std::vector<IndexMap> maps;
    SymInt points = 0; ///< How often the kernel would compute it, per map.
    int uses = 0;
    bool is_exclusive = true; ///< No path to it comes from another kernel.
  };

  /// A tuple and its results are all in one kernel.
  void materialize(int id, std::string_view reason) {
    if (!program_.is_fusible(id)) return;
    if (program_[id].is<prim::Result>()) id = program_[id].operands[0];
    for (const int last = id + program_[id].result_count; id <= last; ++id)
      program_[id].materialized_because = reason;
  }

  /// The reduction that a term is, or is a result of; else none.
  int reduction_of(int id) const {
    if (program_[id].is<prim::Result>()) id = program_[id].operands[0];
    return program_[id].is<prim::Reduce>() ? id : none;
  }

  void materialize_what_must_be(int id) {
    const Term& term = program_[id];
    if (term.marks.unfused && !term.is<prim::View>()) materialize(id, "fusion is off");
    if (term.traits().barrier != nullptr) materialize(id, term.traits().barrier);
    if (term.keep >= Keep::unless_tiled || (term.is_kept() && reduction_of(id) == none))
      materialize(id, "it is a result");
    for (const int operand : term.operands) {
      if (term.is(prim::Kind::check)) materialize(operand, "the host reads it");
      else if (term.is<prim::Gemm>() || term.is<prim::Contraction>())
        materialize(operand, "a matrix product reads it");
      else if (term.is(prim::Kind::library)) materialize(operand, "a library routine reads it");
      else if (operand == term.base()) materialize(operand, "a write changes it");
      else if (term.base() != none && reads_what_is_written(program_, id, operand) &&
               !frame_of(program_, id, target_))
        materialize(operand, "it reads the part that it is written to");
    }
    if (term.base() != none) first_write_[term.base()] = std::min(first_write_[term.base()], id);
  }

  /// Simple arithmetic on positions costs next to nothing: it is shared between lanes, and a gather
  /// at such positions reads much as a slice does.
  int own_cost(const Term& term) const {
    const auto is_position = [&](int operand) {
      return !is_source(operand) && estimates_[operand].cost == 0 &&
             !is_inexact(program_[operand].type);
    };
    const auto are_positions = [&](int first) {
      return std::all_of(term.operands.begin() + first, term.operands.end(), is_position);
    };
    if (const auto* call = term.as<prim::Call>()) return call->function->cost();
    if (term.is<prim::Gather>())
      return are_positions(1) ? 0 : is_scattered(term) ? 4 * cheap : 2 * read_cost;
    const auto* apply = term.as<prim::Apply>();
    if (apply == nullptr) return 0;
    return info(apply->op).cost <= 2 && are_positions(0) ? 0 : info(apply->op).cost;
  }

  /// Whether each element of a large gather has an index of its own, and so fetches a cache line.
  bool is_scattered(const Term& gather) const {
    return program_[gather.operands[1]].size() == gather.size() &&
           min(gather.bytes(), program_[gather.operands[0]].bytes()) > target_.cache_bytes / 4;
  }

  bool is_source(int id) const {
    return !program_.is_fusible(id) || program_[id].is_materialized();
  }

  /// A routine's kernel has a copy of an operand's work for each element of a matrix.
  void limit_copies(int operand, SymInt copies) {
    const Estimate& work = estimates_[operand];
    if (!is_source(operand) && (copies * work.cost > 8 * max_kernel_operations ||
                                copies * count_of(work.sources) > 4 * max_kernel_operands))
      materialize(operand, "a factorization would repeat its code for each element");
  }

  void estimate(int id) {
    const Term& term = program_[id];
    if (term.is_flat_view() && !is_source(term.operands[0]) &&
        !estimates_[term.operands[0]].is_dense)
      materialize(term.operands[0], "a reshape needs its elements in order");

    if (term.is(prim::Kind::routine))
      for (const int operand : term.operands)
        limit_copies(operand, program_[operand].size() / term.size());

    Estimate& total = estimates_[id];
    total.cost = own_cost(term);
    total.is_dense = term.is(prim::Kind::source) || term.is(prim::Kind::elementwise);
    for (const int operand : term.operands) {
      const Term& input = program_[operand];
      const bool is_read = is_source(operand) || reduction_of(operand) != none;
      const Estimate as_source{read_cost,
                               {operand},
                               input.size(),
                               !input.is<prim::Input>() || input.layout().is_row_major()};
      const Estimate& part = is_read ? as_source : estimates_[operand];
      total.cost = std::min(total.cost + part.cost, 1 << 20);
      total.reads = std::min(total.reads + (is_read ? 1 : part.reads), 1 << 20);
      for (const int source : part.sources)
        if (total.sources.size() < 8 && std::ranges::count(total.sources, source) == 0)
          total.sources.push_back(source);
      total.largest_source =
          max(total.largest_source,
              (is_source(operand) ? as_source : estimates_[operand]).largest_source);
      if (input.size() > 1)
        total.is_dense = total.is_dense && input.shape == term.shape && part.is_dense &&
                         (is_source(operand) || !is_read);
    }
  }

  /// Takes terms into the kernel of `root`, consumers first, so that all needs of each are known.
  void grow(int root) {
    root_ = root;
    operations_ = operands_ = 0;
    const Term& term = program_[root];
    const SymShape& shape = term.is<prim::Reduce>() ? term.shape : domain_of(program_, root);
    loops_ = squeezed(shape).ndim() + (term.is(prim::Kind::routine) ? 2 : 0);
    take(root, {{placed(shape)}, shape.elements()});

    int seen = term.is(prim::Kind::elementwise) ? root : none;
    while (!frontier_.empty()) {
      if (seen > frontier_.begin()->first) {
        seen = take_if_sibling(seen - 1) ? seen - 1 : none;
        continue;
      }
      auto next = frontier_.extract(frontier_.begin());
      const int id = next.key();
      Need& need = next.mapped();
      if (is_source(id) || program_[id].is(prim::Kind::source)) continue;
      need.is_exclusive = need.is_exclusive && need.uses == program_[id].uses();
      if (const std::string_view reason = reason_to_materialize(id, need); !reason.empty()) {
        materialize(id, reason);
        seen = none;
      } else {
        operands_ -= count_of(need.maps);
        take(id, need);
      }
    }
  }

  /// Long chains that end in several values of one shape, such as the variables of a loop, share
  /// one kernel and its limits. A limit then cuts them all at the same step, where few values
  /// cross. Returns false for a term that belongs to another kernel, and so ends the search.
  bool take_if_sibling(int id) {
    const Term& term = program_[id];
    if (!term.is_live() || !term.is_materialized())
      return !term.is_live() || !term.is(prim::Kind::library);
    const IndexMap at = placed(term.shape);
    const auto need = frontier_.find(id);
    if (!term.is(prim::Kind::elementwise) || term.marks.unfused ||
        term.shape != program_[root_].shape || estimates_[id].cost <= 4 * cheap ||
        (need != frontier_.end() && need->second.maps != std::vector{at}))
      return false;
    if (need != frontier_.end()) --operands_;
    is_grown_[id] = true;
    take(id, {{at}, term.size()});
    return true;
  }

  void take(int id, const Need& need) {
    const Term& term = program_[id];
    const bool reduces = term.is<prim::Reduce>();
    const bool is_routine = term.is(prim::Kind::routine);
    const auto* gather = term.as<prim::Gather>();
    const SymShape extents = reduces ? reduced_extents(program_, id) : SymShape();
    ++estimates_[id].kernels;
    if (count_of(need.maps) * need.points > term.size() / 8) ++estimates_[id].whole_kernels;
    operations_ += reduces ? nested_loop_operations : count_of(need.maps);
    std::vector<int> indices(gather != nullptr ? term.operands.size() - 1 : 0);
    for (int& loop : indices) loop = loops_++;

    for (int i = term.is(prim::Kind::write) ? 1 : 0; i < count_of(term.operands); ++i) {
      const int operand = term.operands[i];
      if (program_[operand].is<prim::Scalar>() && !is_source(operand)) continue;
      Need& below = frontier_[operand];
      ++below.uses;
      below.is_exclusive = below.is_exclusive && need.is_exclusive;
      below.points = max(below.points,
                         is_routine ? program_[operand].size() : need.points * extents.elements());
      for (const IndexMap& at : need.maps) {
        IndexMap map = is_routine                    ? placed(program_[operand].shape)
                       : reduces                     ? reduced_map(program_, id, at, loops_)
                       : gather != nullptr && i == 0 ? gathered_map(*gather, at, indices)
                                                     : operand_map(program_, id, operand, at);
        if (std::ranges::any_of(below.maps,
                                [&](const IndexMap& known) { return std::is_eq(known <=> map); }))
          continue;
        below.maps.push_back(std::move(map));
        ++operands_;
      }
    }
    loops_ += extents.ndim();
  }

  /// Whether a term is a broadcast of things much smaller than itself, and so expensive to store.
  bool expands(int id) const {
    const SymInt source = estimates_[id].largest_source;
    return source > 0 && domain_of(program_, id).elements() >= 2 * source;
  }

  /// Whether nearly all of a term's work is in smaller operands, which are better stored than it
  /// is.
  bool only_spreads(const Term& term) const {
    return term.is<prim::Apply>() && own_cost(term) <= 2 && term.size() > 1 &&
           std::ranges::all_of(term.operands, [&](int operand) {
             return 2 * program_[operand].size() <= term.size();
           });
  }

  /// Whether a term is a function of reductions of its own shape, whose kernel computes it for
  /// free.
  bool finishes_reductions(int id) const {
    const std::vector<int>& sources = estimates_[id].sources;
    return program_[id].is(prim::Kind::elementwise) && !sources.empty() && !expands(id) &&
           std::ranges::all_of(sources, [&](int source) {
             return reduction_of(source) != none &&
                    squeezed(program_[source].shape) == squeezed(program_[id].shape);
           });
  }

  /// Whether a term is a small part of an array that is overwritten before the kernel runs.
  bool outlives_its_source(int id) const {
    return program_[id].is(prim::Kind::reindexing) &&
           std::ranges::any_of(estimates_[id].sources, [&](int source) {
             return id < first_write_[source] && first_write_[source] < root_ &&
                    2 * program_[id].size() <= program_[source].size();
           });
  }

  std::string_view reason_to_materialize(int id, const Need& need) const {
    const Term& term = program_[id];
    const Estimate& estimate = estimates_[id];
    const int copies = count_of(need.maps);
    if (outlives_its_source(id)) return "a write changes what it reads";
    if (term.is<prim::View>() || term.is<prim::Result>()) return {};
    if (term.is<prim::Reduce>() && !can_nest(id, need)) return "it is a reduction";
    if (operations_ + copies > max_kernel_operations)
      return "the kernel has reached its limit of operations";
    if (operands_ + copies * (array_operands(term) - 1) > max_kernel_operands)
      return "the kernel has reached its limit of operands";
    if (term.is<prim::Reduce>()) return {};

    // Another kernel computes all of it, and a small part that is needed here should not make that
    // store it.
    if (estimate.kernels > 0 && copies * need.points <= term.size() / 8) return {};
    if (copies > 1 && copies * estimate.cost > (expands(id) ? 16 : 1) * cheap &&
        copies * (estimate.cost + shifted_read_cost * estimate.reads) > cost_of_storing(term))
      return "it is read at several offsets";
    const auto is_repeated = [&](int times) { return need.points >= times * term.size(); };
    if (estimate.cost > (term.size() == 1 ? 4 * cheap : cheap) && is_repeated(2) &&
        (!expands(id) || is_repeated(9)) && !only_spreads(term))
      return "a broadcast would repeat its work";
    if (is_repeated(9) && finishes_reductions(id)) return "the kernel of a reduction finishes it";
    if (!target_.is_gpu && estimate.cost > read_cost && is_window(need.maps[0]) && is_repeated(2))
      return "a sliding window would repeat its work";
    if (estimate.whole_kernels > 0 && term.uses() > 1 && is_cheaper_stored(id))
      return "several kernels need it";
    return {};
  }

  /// In instructions for each element: to write a term, and to read it back.
  int cost_of_storing(const Term& term) const {
    return term.bytes() <= target_.cache_bytes / 4
               ? 0
               : 2 * size_of(term.type) * target_.instructions_per_byte;
  }

  int array_operands(const Term& term) const {
    return static_cast<int>(std::ranges::count_if(
        term.operands, [&](int operand) { return !program_[operand].is<prim::Scalar>(); }));
  }

  /// A reduction inside another runs as a serial loop in each thread. That suits one which is tiny,
  /// or whose operands are small enough to stay in the cache.
  bool can_nest(int id, const Need& need) const {
    const Term& term = program_[id];
    const auto* outer = program_[root_].as<prim::Reduce>();
    if (outer == nullptr || !need.is_exclusive || need.maps.size() > 1) return false;
    if (term.as<prim::Reduce>()->is_batch || outer->is_batch) return false;
    if (need.points > 8 * term.size()) return false;
    if (need.points > term.size() && term.size() < 2 * estimates_[id].largest_source) return false;
    const SymInt length = reduced_extents(program_, id).elements();
    const bool is_tiny = length <= (size_of(term.type) <= 4 ? 8 : 4);
    if (is_tiny || !expands(id)) return is_tiny;
    // A GPU computes long ones much faster in tiles, and so stores them unless they are huge.
    return length <= 64 || (target_.is_gpu ? term.bytes() > 256 * mebibyte : term.size() >= 4096);
  }

  bool is_cheaper_stored(int id) const {
    const Estimate& estimate = estimates_[id];
    if (expands(id)) return estimate.whole_kernels > 4;
    SymInt read = 0;
    for (const int source : estimate.sources)
      read += min(program_[source].size(), program_[id].size()) * size_of(program_[source].type);
    const int64_t extra = estimate.whole_kernels;
    return extra * estimate.cost > (target_.is_gpu ? 4 * cheap : cheap) ||
           extra * read > (extra + 1) * program_[id].bytes();
  }

  Program& program_;
  const Target& target_;
  std::vector<Estimate> estimates_;
  std::vector<int> first_write_; ///< For each term, the first whose base it is.
  std::vector<bool> is_grown_;   ///< As the sibling of a later term.

  int root_ = none;
  std::map<int, Need, std::greater<>> frontier_;
  int operations_ = 0;
  int operands_ = 0;
  int loops_ = 0;
};

} // namespace

void choose_temporaries(Program& program, const Target& target) {
  Materializer(program, target).run();
}

} // namespace afx::jit
