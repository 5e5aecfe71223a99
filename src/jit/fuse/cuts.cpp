#include "jit/fuse/cuts.hpp"

#include <algorithm>
#include <map>

namespace afx::jit {
namespace {

using Form = Term::Form;

constexpr int read_cost = 2;
/// Work up to this cost hides behind the memory traffic of its consumer.
constexpr int cheap = 24;
constexpr int nested_loop_operations = 8;

/// What it takes to compute a term inside a consumer.
struct Estimate {
  int cost = 0;               ///< Instructions per element.
  std::vector<int> sources;   ///< The arrays it reads; the first few.
  int64_t largest_source = 0; ///< In elements, looking through reductions.
  bool is_dense = true;       ///< All its sources are row-major and of its own shape.
  int kernels = 0;            ///< How many compute it so far.
};

/// Whether two loops step along one axis together. A GPU computes such a term once for each tile.
bool is_window(const IndexMap& map) {
  const auto links = map.links();
  return std::adjacent_find(links.begin(), links.end(), [](IndexMap::Link a, IndexMap::Link b) {
           return a.axis == b.axis && a.loop != IndexMap::constant && a.step == b.step;
         }) != links.end();
}

class Cutter {
public:
  Cutter(Program& program, const runtime::Target& target)
      : program_(program), target_(target), estimates_(program.size()) {}

  void run() {
    for (int id = 0; id < program_.size(); ++id)
      if (program_[id].is_live()) force_cuts(id);
    for (int id = 0; id < program_.size(); ++id)
      if (program_[id].is_live()) estimate(id);
    for (int id = program_.size() - 1; id >= 0; --id)
      if (program_[id].is_live() && program_[id].is_fusible() && !program_[id].cut.empty())
        grow(id);
  }

private:
  /// How the kernel being grown needs a term.
  struct Need {
    std::vector<IndexMap> maps;
    int64_t points = 0; ///< How often the kernel would compute it, per map.
    int uses = 0;
    bool is_exclusive = true; ///< No path to it comes from another kernel.
  };

  void force_cuts(int id) {
    Term& term = program_[id];
    if (term.is_fusible() && term.marks.unfused && term.form != Form::view)
      term.cut = "fusion is off";
    if (term.form == Form::scan) term.cut = "it is a scan";
    if (term.form == Form::tally) term.cut = "it is a tally";
    if (term.form == Form::scatter) term.cut = "it is a scatter";
    if (term.is_fusible() && term.marks.wanted) term.cut = "it is a result";
    const auto store = [&](int operand, std::string_view reason) {
      if (program_[operand].is_fusible()) program_[operand].cut = reason;
    };
    if (term.form == Form::scatter) store(term.operands[0], "a scatter changes it");
    if (term.form == Form::guard) store(term.operands[0], "the host reads it");
    if (term.form == Form::solver || term.form == Form::transform)
      for (const int operand : term.operands) store(operand, "a library routine reads it");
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
    if (term.form == Form::call) return term.function->cost();
    if (term.form == Form::gather) return are_positions(1) ? 0 : 2 * read_cost;
    if (term.form != Form::apply) return 0;
    return info(term.op).cost <= 2 && are_positions(0) ? 0 : info(term.op).cost;
  }

  bool is_source(int id) const { return !program_[id].is_fusible() || !program_[id].cut.empty(); }

  void estimate(int id) {
    Term& term = program_[id];
    if (term.flat && !is_source(term.operands[0]) && !estimates_[term.operands[0]].is_dense)
      program_[term.operands[0]].cut = "a reshape needs its elements in order";

    Estimate& total = estimates_[id];
    total.cost = own_cost(term);
    total.is_dense = term.form <= Form::call;
    for (const int operand : term.operands) {
      const Term& input = program_[operand];
      const Estimate as_source{read_cost, {operand}, input.size(), input.layout().is_row_major()};
      const bool is_read = is_source(operand) || input.form == Form::reduce;
      const Estimate& part = is_read ? as_source : estimates_[operand];
      total.cost = std::min(total.cost + part.cost, 1 << 20);
      for (const int source : part.sources)
        if (total.sources.size() < 8 &&
            std::count(total.sources.begin(), total.sources.end(), source) == 0)
          total.sources.push_back(source);
      total.largest_source =
          std::max(total.largest_source,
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
    const Shape& shape = term.form == Form::reduce ? term.shape : program_.domain_of(root);
    loops_ = squeezed(shape).ndim();
    take(root, {{placed(shape)}, shape.elements()});

    while (!frontier_.empty()) {
      auto next = frontier_.extract(frontier_.begin());
      const int id = next.key();
      Need& need = next.mapped();
      if (is_source(id) || program_[id].is_leaf()) continue;
      need.is_exclusive = need.is_exclusive && need.uses == program_[id].uses;
      program_[id].cut = reason_to_cut(id, need);
      if (!program_[id].cut.empty()) continue;
      operands_ -= count_of(need.maps);
      take(id, need);
    }
  }

  void take(int id, const Need& need) {
    const Term& term = program_[id];
    const bool reduces = term.form == Form::reduce;
    const Shape extents = reduces ? program_.reduced_extents(id) : Shape{};
    ++estimates_[id].kernels;
    operations_ += reduces ? nested_loop_operations : count_of(need.maps);

    std::vector<int> indices(term.form == Form::gather ? term.operands.size() - 1 : 0);
    for (int& loop : indices) loop = loops_++;

    for (int i = term.form == Form::scatter ? 1 : 0; i < count_of(term.operands); ++i) {
      const int operand = term.operands[i];
      if (program_[operand].form == Form::number && !is_source(operand)) continue;
      Need& below = frontier_[operand];
      ++below.uses;
      below.is_exclusive = below.is_exclusive && need.is_exclusive;
      below.points = std::max(below.points, need.points * extents.elements());
      for (const IndexMap& at : need.maps) {
        IndexMap map = reduces ? program_.reduced_map(id, at, loops_)
                       : term.form == Form::gather && i == 0
                           ? program_.gathered_map(id, at, indices)
                           : program_.operand_map(id, operand, at);
        if (std::find(below.maps.begin(), below.maps.end(), map) != below.maps.end()) continue;
        below.maps.push_back(std::move(map));
        ++operands_;
      }
    }
    loops_ += extents.ndim();
  }

  /// Whether a term is a broadcast of things much smaller than itself: dear to store.
  bool expands(int id) const {
    const Term& term = program_[id];
    const int wide = term.form == Form::reduce ? term.operands[0] : id;
    return estimates_[id].largest_source > 0 &&
           program_[wide].size() >= 2 * estimates_[id].largest_source;
  }

  std::string_view reason_to_cut(int id, const Need& need) const {
    const Term& term = program_[id];
    const Estimate& estimate = estimates_[id];
    const int copies = count_of(need.maps);
    if (term.form == Form::view) return {};
    if (term.form == Form::reduce && !can_nest(id, need)) return "it is a reduction";
    if (operations_ + copies > max_kernel_operations)
      return "the kernel has reached its limit of operations";
    if (operands_ + copies * (array_operands(term) - 1) > max_kernel_operands)
      return "the kernel has reached its limit of operands";
    if (term.form == Form::reduce) return {};
    if (copies * need.points <= term.size() / 8 && is_computed_whole(id)) return {};

    if (copies > 1 && copies * estimate.cost > (expands(id) ? 16 : 1) * cheap)
      return "it is read at several offsets";
    const int64_t repeats = need.points / term.size();
    if (repeats > 1 && !(expands(id) && repeats <= 8) &&
        estimate.cost > (term.size() == 1 ? 4 * cheap : cheap))
      return "a broadcast would repeat its work";
    if (repeats > 1 && !target_.is_gpu && estimate.cost > read_cost && is_window(need.maps[0]))
      return "a sliding window would repeat its work";
    if (estimate.kernels > 0 && term.uses > 1 && is_cheaper_stored(id))
      return "several kernels need it";
    return {};
  }

  /// By another kernel, which a small part of it, needed here, should not force to store it.
  bool is_computed_whole(int id) const { return estimates_[id].kernels > 0; }

  int array_operands(const Term& term) const {
    return static_cast<int>(
        std::count_if(term.operands.begin(), term.operands.end(),
                      [&](int operand) { return program_[operand].form != Form::number; }));
  }

  /// A reduction inside another runs as a serial loop in each thread. That suits one which is tiny,
  /// or whose operands are small enough to stay in the cache.
  bool can_nest(int id, const Need& need) const {
    const Term& term = program_[id];
    const int64_t length = program_.reduced_extents(id).elements();
    if (program_[root_].form != Form::reduce || !need.is_exclusive || need.maps.size() > 1)
      return false;
    if (term.tile.rows > 0 || program_[root_].tile.rows > 0) return false;
    if (need.points > 8 * term.size()) return false;
    if (need.points > term.size() && term.size() < 2 * estimates_[id].largest_source) return false;
    const bool is_tiny = length <= 4 || (length <= 8 && size_of(term.type) <= 4);
    return is_tiny || (expands(id) && (length <= 64 || term.size() >= 4096));
  }

  bool is_cheaper_stored(int id) const {
    const Estimate& estimate = estimates_[id];
    if (expands(id)) return estimate.kernels > 4;
    int64_t read = 0;
    for (const int source : estimate.sources)
      read +=
          std::min(program_[source].size(), program_[id].size()) * size_of(program_[source].type);
    const int64_t extra = estimate.kernels;
    return extra * read > (extra + 1) * program_[id].bytes() ||
           extra * estimate.cost > (target_.is_gpu ? 4 * cheap : cheap);
  }

  Program& program_;
  const runtime::Target& target_;
  std::vector<Estimate> estimates_;

  int root_ = none;
  std::map<int, Need, std::greater<>> frontier_;
  int operations_ = 0;
  int operands_ = 0;
  int loops_ = 0;
};

} // namespace

void choose_cuts(Program& program, const runtime::Target& target) { Cutter(program, target).run(); }

} // namespace afx::jit
