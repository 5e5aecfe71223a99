#include "jit/simplify/merge_writes.hpp"

#include "jit/indexing.hpp"
#include "jit/simplify/piecewise.hpp"
#include "jit/simplify/write_chains.hpp"

#include <algorithm>
#include <set>

namespace afx::jit {
namespace {

constexpr int most_patches = 32;

class Chain {
public:
  Chain(Program& program, int first, const std::vector<bool>& checks)
      : program_(program), base_(program[first].base()), pieces_(program) {
    const SymInt size = program[first].size();
    for (int id = first; id != none && count_of(writes_) < longest_chain;
         id = program[id].is_kept() ? none : next_write(program, id)) {
      if (id >= count_of(checks) || !is_plain_write(program, id) || checks[id]) break;
      const SymInt written = domain_of(program, id).elements();
      const std::optional<Box> box = (id == first ? 2 * written >= size : 2 * written < size)
                                         ? Box::of(program, id)
                                         : std::nullopt;
      if (!box) break;
      writes_.push_back(id);
      boxes_.push_back(*box);
    }
    while (writes_.size() > 1 && !is_read_only_by_chain()) {
      writes_.pop_back();
      boxes_.pop_back();
    }
  }

  void merge() {
    const bool has_pending_base = program_.is_private(base_) &&
                                  program_[base_].is(prim::Kind::elementwise) &&
                                  !program_[base_].marks.is_unchecked;
    if (writes_.empty() || (writes_.size() == 1 && !has_pending_base)) return;
    open_terms();
    std::vector<Patch> patches;
    for (std::size_t i = 0; i < writes_.size(); ++i)
      for (const Box& box : left_of(boxes_[i], i + 1)) pieces_.cover(writes_[i], box, patches);

    int start = base_;
    const Term last = program_[writes_.back()];
    if (has_pending_base || !can_run_in_place(patches)) {
      for (const Box& box : left_of(Box::whole(last.shape), 0))
        pieces_.cover(writes_.front(), box, patches);
      start = program_.add({prim::Uninitialized(), last.type, last.shape});
    }
    if (count_of(patches) > most_patches) return;
    const int merged = write_patches(program_, start, patches);
    program_[merged].rules.emplace_back("merged-writes");
    program_.replace(writes_.back(), merged);
  }

private:
  bool is_own_write(int id) const { return std::ranges::count(writes_, id) > 0; }

  static bool can_be_opened(const Term& term) {
    return (term.is(prim::Kind::elementwise) || (term.is<prim::View>() && !term.is_flat_view())) &&
           !term.is_kept() && !term.marks.unfused && !term.marks.is_unchecked;
  }

  /// Whether the arrays between the writes would be of no further use.
  bool is_read_only_by_chain() const {
    std::set<int> seen;
    for (std::vector open(writes_.begin(), writes_.end() - 1); !open.empty();) {
      const int id = open.back();
      open.pop_back();
      for (const int user : program_[id].users) {
        if (is_own_write(user) || !seen.insert(user).second) continue;
        if (!can_be_opened(program_[user])) return false;
        open.push_back(user);
      }
    }
    return true;
  }

  /// Each patch gets its own copy of the elementwise work that only the writes need.
  void open_terms() {
    std::set<int, std::greater<>> candidates(writes_.begin(), writes_.end());
    while (!candidates.empty()) {
      const int id = candidates.extract(candidates.begin()).value();
      const Term& term = program_[id];
      if (!is_own_write(id) &&
          !(can_be_opened(term) && (term.is<prim::View>() || is_needed_once(id))))
        continue;
      pieces_.open(id);
      candidates.insert(term.operands.begin(), term.operands.end());
    }
  }

  /// Otherwise it may be worth storing, once for all the patches. What follows the first write is
  /// small, and may read the arrays between the writes.
  bool is_needed_once(int id) const {
    return std::ranges::all_of(program_[id].users, [&](int user) {
      return pieces_.is_open(user) &&
             (id > writes_.front() ||
              (!program_[user].is<prim::View>() &&
               (user == writes_.front() ||
                domain_of(program_, user).elements() == program_[id].size())));
    });
  }

  /// What the writes from this position on leave of a box.
  std::vector<Box> left_of(const Box& box, std::size_t first) const {
    std::vector<Box> left{box};
    for (std::size_t i = first; i < boxes_.size(); ++i)
      for (const Box& part : std::exchange(left, {}))
        for (const Box& rest : part.without(boxes_[i])) left.push_back(rest);
    return left;
  }

  bool can_run_in_place(const std::vector<Patch>& patches) const {
    const Term& base = program_[base_];
    const auto* input = base.as<prim::Input>();
    if (base.is_kept() || base.is_reachable ||
        (input != nullptr && !input->memory.is_updatable && !input->memory.is_donatable))
      return false;
    return std::ranges::none_of(
        patches, [&](const Patch& patch) { return kernel_reads(program_, patch.term, base_); });
  }

  Program& program_;
  int base_;
  Piecewise pieces_;
  std::vector<int> writes_;
  std::vector<Box> boxes_;
};

} // namespace

void merge_writes(Program& program, const Target& target) {
  if (target.is_stepwise()) return; // It has no room for a second array.
  const std::vector<bool> checks = terms_that_check(program);
  // The later chains come first, so that the earlier ones still have their own terms.
  for (int id = count_of(checks) - 1; id >= 0; --id)
    if (is_plain_write(program, id)) Chain(program, id, checks).merge();
}

} // namespace afx::jit
