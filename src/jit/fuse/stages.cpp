#include "jit/fuse/stages.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace afx::jit {
namespace {

void note_rules(Stage& stage, const auto& rules) {
  if (!rules.empty()) stage.notes.push_back(fmt::format("rewrites: {}", fmt::join(rules, ", ")));
}

class Stager {
public:
  Stager(const Program& program, const Target& target)
      : program_(program), target_(target), stage_of_(program.size(), none),
        readers_(program.size()) {}

  std::vector<Stage> run() && {
    for (int id = 0; id < program_.size(); ++id) {
      const Term& term = program_[id];
      if (!term.is_live()) continue;
      if (term.is(prim::Kind::library)) add_call(id);
      else if (term.is(prim::Kind::check)) add_check(id);
      else if (term.is_materialized() && !term.is<prim::Result>()) add_kernel_term(id);
      if (term.base() != none) // What reads the base must now stay before the write.
        for (const int reader : readers_[term.base()])
          if (reader != stage_of_[id]) drafts_[reader].has_dependents = true;
    }
    add_stores();

    std::sort(drafts_.begin(), drafts_.end(),
              [](const Draft& a, const Draft& b) { return a.position < b.position; });
    std::vector<Stage> stages;
    stages.reserve(drafts_.size());
    for (Draft& draft : drafts_) stages.push_back(std::move(draft.stage));
    return stages;
  }

private:
  struct Draft {
    Stage stage;
    int position;
    bool has_dependents = false;
    bool is_closed = false; ///< It holds an operation that was written with fusion off.
  };

  void open(Stage stage) {
    drafts_.push_back({std::move(stage), positions_++});
    record_inputs(count_of(drafts_) - 1);
  }

  void record_inputs(int draft) {
    Stage& stage = drafts_[draft].stage;
    if (stage.group) stage.inputs = stage.group->inputs();
    for (const int input : stage.inputs) {
      if (stage_of_[input] != none && stage_of_[input] != draft)
        drafts_[stage_of_[input]].has_dependents = true;
      if (readers_[input].empty() || readers_[input].back() != draft)
        readers_[input].push_back(draft);
    }
  }

  void add_call(int id) {
    const Term& term = program_[id];
    std::vector outputs{id};
    if (term.result_count > 0) {
      outputs.resize(term.result_count);
      std::iota(outputs.begin(), outputs.end(), id + 1);
    }
    if (term.is<prim::Contraction>())
      std::erase_if(outputs, [&](int output) { return !program_[output].is_live(); });
    for (const int output : outputs) stage_of_[output] = count_of(drafts_);
    Stage stage{std::nullopt, id, term.operands, outputs};
    note_rules(stage, term.rules);
    open(std::move(stage));
  }

  void add_check(int id) {
    last_check_ = positions_;
    open({std::nullopt, id, program_[id].operands});
  }

  void add_kernel_term(int id) {
    Stage alone{FusionGroup(program_, id)};
    const std::vector<int> inputs = alone.group->inputs();
    for (const int draft : candidates(id, *alone.group, inputs)) {
      const std::string_view obstacle = try_join(draft, id, inputs);
      if (obstacle.empty()) return mark_member(draft, id);
      if (alone.notes.empty() && reads_from(draft, inputs))
        alone.notes.push_back(fmt::format("not fused with its producer: {}", obstacle));
    }
    open(std::move(alone));
    mark_member(count_of(drafts_) - 1, id);
  }

  void mark_member(int draft, int id) {
    std::fill_n(stage_of_.begin() + id, 1 + program_[id].result_count, draft);
    if (program_[id].marks.unfused) drafts_[draft].is_closed = true;
  }

  bool reduces(int id) const {
    return program_[id].is<prim::Reduce>() || program_[id].is<prim::Result>();
  }

  /// A write is not counted, since the ones of a loop would fall into ever new kernels.
  bool is_result(int id) const { return program_[id].is_kept() && program_[id].base() == none; }

  bool is_elementwise_temporary(int id) const {
    return program_[id].is(prim::Kind::elementwise) && !program_[id].is_kept();
  }

  bool reads_from(int draft, const std::vector<int>& inputs) const {
    return std::any_of(inputs.begin(), inputs.end(),
                       [&](int input) { return stage_of_[input] == draft; });
  }

  /// The kernels that produce its inputs, latest first; then recent ones over the same domain that
  /// read the same array, that compute another result, or that reduce another output of one kernel;
  /// and the last, if both are on the way to later ones.
  std::vector<int> candidates(int id, const FusionGroup& alone,
                              const std::vector<int>& inputs) const {
    constexpr int how_far_back = 16;
    std::vector<int> found;
    for (const int input : inputs)
      if (stage_of_[input] != none && drafts_[stage_of_[input]].stage.group)
        found.push_back(stage_of_[input]);
    std::sort(found.begin(), found.end(), std::greater<>());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    if (program_[id].marks.unfused || program_[id].base() != none) return found;

    for (int draft = count_of(drafts_) - 1; draft >= std::max(0, count_of(drafts_) - how_far_back);
         --draft) {
      const Stage& other = drafts_[draft].stage;
      if (!other.group || other.group->nest().has(ir::Value::Form::routine) ||
          other.group->domain() != alone.domain() || reads_from(draft, inputs))
        continue;
      const bool shares_input =
          std::find_first_of(inputs.begin(), inputs.end(), other.inputs.begin(),
                             other.inputs.end()) != inputs.end();
      const int last = other.group->members().back();
      const bool are_like_results =
          is_result(id) && is_result(last) && reduces(last) == reduces(id);
      const bool are_like_reductions = reduces(id) && reduces(last) && !inputs.empty() &&
                                       !other.inputs.empty() && stage_of_[inputs[0]] != none &&
                                       stage_of_[inputs[0]] == stage_of_[other.inputs[0]];
      const bool are_like_temporaries = draft + 1 == count_of(drafts_) &&
                                        is_elementwise_temporary(id) &&
                                        is_elementwise_temporary(last);
      if (shares_input || are_like_results || are_like_reductions || are_like_temporaries)
        found.push_back(draft);
    }
    return found;
  }

  std::string_view try_join(int index, int id, const std::vector<int>& inputs) {
    Draft& draft = drafts_[index];
    if (draft.is_closed) return "fusion is off";
    const int base = program_[id].base();
    if (base != none && draft.position < last_check_)
      return "a write must wait for the check of range";
    const auto is_later = [&](int other) {
      return other != none && drafts_[other].position > draft.position;
    };
    const bool needs_later =
        std::ranges::any_of(inputs, [&](int input) { return is_later(stage_of_[input]); }) ||
        (base != none && std::ranges::any_of(readers_[base], is_later));
    if (needs_later && draft.has_dependents) return "another step must run in between";
    if (const auto obstacle = draft.stage.group->try_add(id, target_); !obstacle.empty())
      return obstacle;
    if (needs_later) draft.position = positions_++;
    record_inputs(index);
    return {};
  }

  void add_stores() {
    std::vector<bool> is_read(program_.size());
    for (const Draft& draft : drafts_)
      for (const int input : draft.stage.inputs) is_read[input] = true;

    for (Draft& draft : drafts_) {
      Stage& stage = draft.stage;
      if (!stage.group) continue;
      note_rules(stage, stage.group->rules());
      for (const int member : stage.group->members()) {
        const Term& term = program_[member];
        if (!is_read[member] && !term.is_kept()) continue;
        stage.group->store(member);
        stage.outputs.push_back(member);
      }
    }
  }

  const Program& program_;
  const Target& target_;
  std::vector<Draft> drafts_;
  std::vector<int> stage_of_;
  std::vector<std::vector<int>> readers_; ///< For each term, the drafts that read it.
  int positions_ = 0;
  int last_check_ = none; ///< Its position.
};

} // namespace

std::vector<Stage> form_stages(const Program& program, const Target& target) {
  return Stager(program, target).run();
}

} // namespace afx::jit
