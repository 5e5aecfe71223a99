#include "transforms/loops/unwind.hpp"

#include "graph/evaluate.hpp"
#include "graph/loops/journal.hpp"
#include "graph/write.hpp"
#include "runtime/context.hpp"
#include "transforms/loops/body.hpp"

#include <cmath>

namespace afx::transforms {
namespace {

/// Iterations from `first` up to `last`.
struct Range {
  int size() const { return last - first; }

  int first;
  int last;
};

IndexMap row_of_history(int row, const Shape& shape) {
  IndexMap map;
  map.add(0, IndexMap::constant, row);
  for (int axis = 0; axis < shape.ndim(); ++axis)
    if (shape[axis] != 1) map.add(axis + 1, axis, 1);
  return map;
}

/// Records `count` iterations. If they `are_even`, the journal may need to see only a few.
void iterate(int count, bool are_even, Values& state, const graph::Journal::Iterate& step) {
  int done = 0;
  if (are_even) {
    const runtime::Lock lock;
    done = graph::Journal::own().skip_through(count, state, step);
  }
  for (; done < count; ++done) {
    step(done, state);
    for (const Value& x : state)
      if (!is_null(x)) treat_as_assigned(x);
  }
}

class LoopSweep {
public:
  LoopSweep(Sweep& sweep, const Tape& tape, const Tape::Checkpoint& loop, bool is_frugal)
      : sweep_(sweep), tape_(tape), body_(tape, loop), is_even_(loop.is_even),
        budget_(is_frugal ? 128 * mebibyte : 2048 * mebibyte) {
    for (const int key : body_.stored) {
      const Spec& spec = body_.spec_of(key);
      row_bytes_ += spec.bytes();
      budget_ = std::min(budget_, runtime::context(spec.device).memory.limit() / 8);
    }
    for (const int key : body_.state) state_bytes_ += body_.spec_of(key).bytes();
  }

  void run() {
    Values state;
    for (const int key : body_.state) state.push_back(sweep_.values[body_.variable(0, key)]);
    unwind({0, body_.iterations()}, std::move(state));
  }

private:
  /// If the histories would be too large, it keeps the state at a few places and unwinds by parts.
  void unwind(Range range, Values state) {
    constexpr int64_t most_parts = 32;
    constexpr int few_iterations = 8;
    const int64_t bytes = row_bytes_ * range.size();
    const int parts = static_cast<int>(std::min({ceil_div(bytes, budget_), most_parts,
                                                 static_cast<int64_t>(std::sqrt(range.size())),
                                                 bytes / std::max<int64_t>(2 * state_bytes_, 1)}));
    if (parts < 2 || range.size() <= few_iterations)
      return reverse(range, histories_of(range, std::move(state)));

    const auto part = [&](int64_t i) {
      return Range{range.first + static_cast<int>(range.size() * i / parts),
                   range.first + static_cast<int>(range.size() * (i + 1) / parts)};
    };
    std::vector<Values> starts{std::move(state)};
    for (int i = 0; i + 1 < parts; ++i) forward(part(i), starts.emplace_back(Values(starts[i])));
    for (; !starts.empty(); starts.pop_back())
      unwind(part(count_of(starts) - 1), std::move(starts.back()));
  }

  Values histories_of(Range range, Values state) {
    if (body_.stored.empty()) return {};
    for (const int key : body_.stored) {
      const Spec& spec = body_.spec_of(key);
      state.push_back(zeros(spec.type, joined(range.size(), spec.shape), spec.device));
    }
    forward(range, state);
    state.erase(state.begin(), state.begin() + std::ssize(body_.state));
    return state;
  }

  /// After the body's state, `state` may have the histories.
  void forward(Range range, Values& state) {
    iterate(range.size(), is_even_, state,
            [&](int row, Values& own) { repeat_iteration(range.first + row, row, own); });
    finish(state);
  }

  void repeat_iteration(int iteration, int row, Values& state) {
    const int oldest = body_.variable(iteration, body_.state.empty() ? 0 : body_.state.front());
    Values made(body_.variable(iteration + 1, 0) - oldest);
    const auto at = [&](int when, int key) -> Value& {
      return made[body_.variable(when, key) - oldest];
    };
    auto next = state.begin();
    for (const int key : body_.state) at(iteration, key) = std::move(*next++);
    for (const int position : body_.live_entries) {
      const int entry = body_.entries_of(iteration).first + position;
      const graph::ScopedSettings settings(tape_[entry].settings);
      Inputs inputs;
      for (const Tape::Use use : tape_.inputs_of(entry)) {
        const bool is_made = use.variable >= oldest && !is_null(made[use.variable - oldest]);
        inputs.push_back(is_made ? made[use.variable - oldest] : sweep_.values[use.variable]);
      }
      made[tape_.results_of(entry)[0].variable - oldest] =
          perform(tape_.step(entry), std::move(inputs))[0];
    }
    for (auto key = body_.stored.begin(); next != state.end(); ++key, ++next) {
      const Shape& shape = body_.spec_of(*key).shape;
      *next = graph::overwritten(std::move(*next), row_of_history(row, shape), shape,
                                 at(iteration, *key));
    }
    next = state.begin();
    for (const int key : body_.state) *next++ = at(iteration + 1, key);
  }

  void reverse(Range range, const Values& histories) {
    Values state = take_cotangents(range.last);
    // The iterations whose values were used after the loop differ from the others.
    int used = body_.variable(range.first, 0);
    while (used < body_.variable(range.last, 0) && !sweep_.has_cotangent(used)) ++used;
    const int middle = body_.iteration_of(used);
    for (const Range part : {Range{middle, range.last}, Range{range.first, middle}})
      iterate(part.size(), is_even_ && part.last == middle, state, [&](int done, Values& own) {
        const int iteration = part.last - 1 - done;
        give_cotangents(iteration + 1, std::move(own));
        reverse_iteration(iteration, iteration - range.first, histories);
        own = take_cotangents(iteration);
      });
    if (range.first > 0)
      finish(state); // So that these histories are gone before the next are made.
    give_cotangents(range.first, std::move(state));
  }

  void reverse_iteration(int iteration, int row, const Values& histories) {
    SmallVector<Value*> lent;
    for (auto history = histories.begin(); const int key : body_.stored) {
      const Shape& shape = body_.spec_of(key).shape;
      if (Value& value = sweep_.values[body_.variable(iteration, key)]; is_null(value))
        *lent.emplace_back(&value) = graph::view(*history, row_of_history(row, shape), shape);
      ++history;
    }
    sweep_.unwind(body_.entries_of(iteration));
    for (Value* value : lent) *value = {};
  }

  /// Those that are carried across the start of an iteration.
  Values take_cotangents(int iteration) {
    Values state;
    for (const int key : body_.varying_state)
      state.push_back(sweep_.take(body_.variable(iteration, key)));
    for (const int variable : body_.varying_invariants) {
      Value total = sweep_.take(variable);
      state.push_back(is_null(total) ? total : widened(std::move(total)));
    }
    return state;
  }
  void give_cotangents(int iteration, Values state) {
    auto next = state.begin();
    for (const int key : body_.varying_state)
      sweep_.add(body_.variable(iteration, key), std::move(*next++));
    for (const int variable : body_.varying_invariants) sweep_.add(variable, std::move(*next++));
  }

  static void finish(Values state) {
    std::erase_if(state, is_null);
    graph::evaluate(state);
  }

  Sweep& sweep_;
  const Tape& tape_;
  Body body_;
  bool is_even_;
  int64_t budget_;
  int64_t row_bytes_ = 0;
  int64_t state_bytes_ = 0;
};

} // namespace

void unwind_loop(Sweep& sweep, const Tape& tape, const Tape::Checkpoint& loop, bool is_frugal) {
  LoopSweep(sweep, tape, loop, is_frugal).run();
}

} // namespace afx::transforms
