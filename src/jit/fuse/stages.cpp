#include "jit/fuse/stages.hpp"

#include "support/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace afx::jit {
namespace {

using Form = Term::Form;

void note_rules(Stage& stage, const auto& rules) {
  if (!rules.empty()) stage.notes.push_back(fmt::format("rewrites: {}", fmt::join(rules, ", ")));
}

class Stager {
public:
  Stager(const Program& program, const runtime::Target& target)
      : program_(program), target_(target), stage_of_(program.size(), none) {}

  std::vector<Stage> run() && {
    for (int id = 0; id < program_.size(); ++id) {
      const Term& term = program_[id];
      if (!term.is_live()) continue;
      if (term.form == Form::product || term.form == Form::solver || term.form == Form::transform)
        add_call(id);
      else if (term.form == Form::guard) add_guard(id);
      else if (term.is_fusible() && !term.cut.empty()) add_kernel_term(id);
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
    for (const int input : stage.inputs)
      if (stage_of_[input] != none) drafts_[stage_of_[input]].has_dependents = true;
  }

  void add_call(int id) {
    const Term& term = program_[id];
    std::vector outputs{id};
    if (term.form == Form::solver) {
      outputs.resize(term.result_count);
      std::iota(outputs.begin(), outputs.end(), id + 1);
    }
    for (const int output : outputs) stage_of_[output] = count_of(drafts_);
    Stage stage{std::nullopt, id, term.operands, outputs};
    note_rules(stage, term.rules);
    open(std::move(stage));
  }

  void add_guard(int id) {
    last_guard_ = positions_;
    open({std::nullopt, id, program_[id].operands});
  }

  void add_kernel_term(int id) {
    Stage alone{Group(program_, id)};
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
    stage_of_[id] = draft;
    if (program_[id].marks.unfused) drafts_[draft].is_closed = true;
  }

  bool reads_from(int draft, const std::vector<int>& inputs) const {
    return std::any_of(inputs.begin(), inputs.end(),
                       [&](int input) { return stage_of_[input] == draft; });
  }

  /// The kernels that produce its inputs, latest first; then recent ones over the same domain that
  /// read the same array, or that compute another result.
  std::vector<int> candidates(int id, const Group& alone, const std::vector<int>& inputs) const {
    constexpr int how_far_back = 16;
    std::vector<int> found;
    for (const int input : inputs)
      if (stage_of_[input] != none && drafts_[stage_of_[input]].stage.group)
        found.push_back(stage_of_[input]);
    std::sort(found.begin(), found.end(), std::greater<>());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    if (program_[id].marks.unfused) return found;

    for (int draft = count_of(drafts_) - 1; draft >= std::max(0, count_of(drafts_) - how_far_back);
         --draft) {
      const Stage& other = drafts_[draft].stage;
      if (!other.group || other.group->domain() != alone.domain() || reads_from(draft, inputs))
        continue;
      const bool shares_input =
          std::find_first_of(inputs.begin(), inputs.end(), other.inputs.begin(),
                             other.inputs.end()) != inputs.end();
      const Term& last = program_[other.group->members().back()];
      const bool are_like_results =
          program_[id].marks.wanted && last.marks.wanted &&
          (last.form == Form::reduce) == (program_[id].form == Form::reduce);
      if (shares_input || are_like_results) found.push_back(draft);
    }
    return found;
  }

  std::string_view try_join(int index, int id, const std::vector<int>& inputs) {
    Draft& draft = drafts_[index];
    if (draft.is_closed) return "fusion is off";
    if (program_[id].destination != none && draft.position < last_guard_)
      return "a write must wait for the check of range";
    const bool needs_later = std::any_of(inputs.begin(), inputs.end(), [&](int input) {
      return stage_of_[input] != none && drafts_[stage_of_[input]].position > draft.position;
    });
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
        if (!is_read[member] && !term.marks.wanted) continue;
        stage.group->store(member);
        stage.outputs.push_back(member);
        stage.notes.push_back(
            fmt::format("stores {} {}: {}", text(term.type), text(term.shape), term.cut));
      }
    }
  }

  const Program& program_;
  const runtime::Target& target_;
  std::vector<Draft> drafts_;
  std::vector<int> stage_of_;
  int positions_ = 0;
  int last_guard_ = none; ///< Its position.
};

} // namespace

std::vector<Stage> form_stages(const Program& program, const runtime::Target& target) {
  return Stager(program, target).run();
}

} // namespace afx::jit
