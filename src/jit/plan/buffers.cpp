#include "jit/plan/buffers.hpp"

#include <algorithm>
#include <utility>

namespace afx::jit {

Buffers::Buffers(const Program& program, const std::vector<Stage>& stages, runtime::Plan& plan)
    : program_(program), stages_(stages), plan_(plan), buffer_of_(program.size(), none),
      last_use_(program.size(), none) {
  for (int id = 0; id < program.size(); ++id) {
    if (program[id].form == Term::Form::stored) buffer_of_[id] = program[id].entry;
    if (program[id].memory.buffer != none) views_.emplace(program[id].memory.buffer, id);
  }
  for (int stage = 0; stage < count_of(stages); ++stage) {
    for (const int output : stages[stage].outputs) last_use_[output] = stage;
    for (const int input : stages[stage].inputs) last_use_[input] = stage;
    if (stages[stage].call != none && program[stages[stage].call].form != Term::Form::product)
      last_allocation_ = stage;
  }
  if (plan.is_stepwise) last_allocation_ = std::max(last_allocation_, count_of(stages) - 2);
}

bool Buffers::is_kept(int term) const {
  const Term& t = program_[term];
  return t.form == Term::Form::stored ? !t.memory.disposable : t.marks.wanted || t.marks.visible;
}

bool Buffers::has_view_in_use(int term) const {
  const auto [first, last] = views_.equal_range(program_[term].memory.buffer);
  return std::any_of(first, last, [&](const auto& view) {
    return view.second != term && last_use_[view.second] >= stage_;
  });
}

bool Buffers::can_replace(int input, int output) const {
  const bool is_safe = of(input) >= plan_.given || stage_ > last_allocation_;
  return is_safe && last_use_[input] == stage_ && !is_kept(input) && !has_view_in_use(input) &&
         program_[output].destination == none &&
         program_[input].bytes() == program_[output].bytes() &&
         size_of(program_[input].type) == size_of(program_[output].type);
}

void Buffers::replace(int input, int output) {
  buffer_of_[output] = of(input);
  last_use_[input] = none;
}

void Buffers::place(int output) {
  const Term& term = program_[output];
  buffer_of_[output] = term.destination != none ? of(term.destination) : take(term.bytes());
}

int Buffers::scratch(int64_t bytes) { return scratch_.emplace_back(take(bytes)); }

void Buffers::finish_stage() {
  const Stage& stage = stages_[stage_];
  for (const int output : stage.outputs)
    if (is_kept(output) && program_[output].destination == none)
      plan_.results.push_back({program_[output].entry, of(output)});

  for (const std::vector<int>* terms : {&stage.inputs, &stage.outputs})
    for (const int term : *terms)
      if (last_use_[term] == stage_ && !is_kept(term)) {
        last_use_[term] = none;
        recycle(of(term));
      }
  for (const int buffer : std::exchange(scratch_, {})) recycle(buffer);
  ++stage_;
}

int Buffers::take(int64_t bytes) {
  if (const auto found = free_.find(bytes); found != free_.end())
    return free_.extract(found).mapped();
  plan_.buffer_bytes.push_back(bytes);
  return plan_.given + count_of(plan_.buffer_bytes) - 1;
}

void Buffers::recycle(int buffer) {
  // Step by step, a buffer is freed after its last use, and a reused one would be moved in vain.
  if (buffer >= plan_.given && !plan_.is_stepwise)
    free_.emplace(plan_.buffer_bytes[buffer - plan_.given], buffer);
}

} // namespace afx::jit
