#pragma once

// What a function did with its arguments, as a straight list of operations on numbered variables.
// Reverse mode walks it backwards. Forward mode and vmap repeat it, with other rules.

#include "graph/settings.hpp"
#include "transforms/loops/finder.hpp"
#include "transforms/step.hpp"

#include <deque>
#include <unordered_map>
#include <unordered_set>

namespace afx::transforms {

using prim::none;

/// Entries from `first` up to `last`.
struct Stretch {
  int first;
  int last;
};

class Tape final : graph::Observer {
public:
  /// It decides which values are held. A tape for `reverse` has those that the reverse rules need.
  /// The others have the constants, so that they can be repeated.
  enum class Purpose : std::uint8_t { reverse, repeat, map };

  /// The arguments come first. A constant gets one at each use, unless it is adopted.
  struct Variable {
    const Spec* spec;
    int maker; ///< Its entry; none for an argument or a constant.
    bool varies;
    bool is_tracked = false;   ///< It comes from the arguments.
    bool was_assigned = false; ///< To a variable of the program.
    /// If it is needed but not held: the statements and the instructions that compute it again.
    std::uint8_t recipe_depth = 0;
    std::int16_t recipe_cost = 0;
    int64_t identity = 0; ///< Of a constant. See graph::identity_of().
  };

  struct Use {
    int variable;
    bool is_needed = false;   ///< By the reverse rule.
    bool enters_loop = false; ///< It is in a loop, and the variable is from before that.
  };

  struct Entry {
    const Operation* operation; ///< The iterations of a loop share them where they can.
    graph::Settings settings;
    int first_use;
    int inputs;
    int results;
    int first_variable; ///< Of those that it added: its constants, and then its results.
  };

  /// The entries of one call of a checkpoint, or the whole iterations of a loop. Nothing that they
  /// make is held.
  struct Checkpoint {
    Stretch stretch;
    std::vector<Checkpoint> inner = {};
    int period = 0;      ///< Of a loop.
    bool is_even = true; ///< See Likeness.
  };

  /// Runs f, and leaves its results in `values`, which has its arguments.
  Tape(Purpose purpose, const Function& f, Values& values);
  ~Tape() = default;
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  int size() const { return count_of(entries_); }
  const Entry& operator[](int entry) const { return entries_[entry]; }
  std::span<const Use> uses_of(int entry) const;
  std::span<const Use> inputs_of(int entry) const {
    return uses_of(entry).first(entries_[entry].inputs);
  }
  std::span<const Use> results_of(int entry) const {
    return uses_of(entry).subspan(entries_[entry].inputs);
  }
  /// Its operands have no values yet.
  Step step(int entry) const;
  /// The first that this entry or a later one added.
  int first_variable(int entry) const {
    return entry < size() ? entries_[entry].first_variable : count_of(variables_);
  }

  const std::vector<Variable>& variables() const { return variables_; }
  const Spec& spec_of(int variable) const { return *variables_[variable].spec; }
  int arguments() const { return arguments_; }
  const std::vector<int>& results() const { return results_; }
  const std::vector<Checkpoint>& checkpoints() const { return checkpoints_; }
  /// The constants, and the variables from before it, that the reverse rules of a stretch need. It
  /// can compute the rest from those.
  std::vector<int> sources_of(Stretch stretch) const;

  /// Whether its entries hold only for the values that it was recorded with.
  bool depends_on_values() const { return depends_on_values_; }
  /// Makes all that came from its arguments unreadable.
  void bar(const char* reason) { observation_->barred = reason; }

  Values held; ///< For each variable.

private:
  friend class CheckpointScope;

  struct SpecHash {
    std::size_t operator()(const Spec& spec) const;
  };
  struct OpenCheckpoint {
    Checkpoint checkpoint;
    std::vector<std::pair<int, Value>> inputs = {}; ///< Until it is known which are needed.
  };

  void record(const Operation& operation, std::span<const Value> inputs,
              std::span<const Value> results) override;
  void note_exit(int variable, graph::Exit exit) override;

  int add_variable(const Value& x, int maker, bool varies);
  int variable_for(const Value& x);
  void add_entry(const Operation& operation, std::span<const Value> inputs,
                 std::span<const Value> results, bool is_tracked);
  bool suits_adopting(graph::Node& node, int depth) const;
  void adopt(const Value& x, int depth);

  // What a tape for reverse mode holds. See residuals.cpp.
  void keep_residuals(std::span<const Value> inputs, std::span<const Value> results);
  void mark_needs(int entry);
  void keep(Use& use, const Value& x, bool may_recompute);
  void hold(int variable, const Value& x, bool may_recompute);
  bool try_plan_recipe(int variable, graph::Node& node);
  void open_checkpoint();
  void close_checkpoint();
  void close_loop(int last);

  Purpose purpose_;
  std::shared_ptr<graph::Observation> observation_;
  std::deque<Operation> operations_;
  std::vector<Entry> entries_;
  std::vector<Use> uses_;
  std::vector<Variable> variables_;
  std::unordered_set<Spec, SpecHash> specs_;
  std::unordered_map<int64_t, int> adopted_; ///< From identities to variables.
  int arguments_;
  std::vector<int> results_;
  std::vector<Checkpoint> checkpoints_;
  std::vector<OpenCheckpoint> open_;
  LoopFinder finder_;
  std::optional<Checkpoint> loop_; ///< That is being recorded.
  /// What the newest iteration needs. It is held if the loop ends before that is complete.
  std::vector<std::pair<int, Value>> unfinished_;
  bool depends_on_values_ = false;
};

/// While it lives, the tapes that this thread is recording are in a checkpoint.
class CheckpointScope {
public:
  CheckpointScope();
  ~CheckpointScope();
  CheckpointScope(const CheckpointScope&) = delete;
  CheckpointScope& operator=(const CheckpointScope&) = delete;
};

/// Gives the backlog a value that stands where the program assigned to a variable.
void treat_as_assigned(const Value& x);

} // namespace afx::transforms
