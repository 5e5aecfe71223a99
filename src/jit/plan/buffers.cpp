#include "jit/plan/buffers.hpp"

#include <algorithm>

namespace afx::jit {

Buffers::Buffers(const Program& program, const std::vector<Stage>& stages, int given,
                 bool is_stepwise)
    : program_(program), stages_(stages), given_(given), is_stepwise_(is_stepwise),
      buffer_of_(program.size(), none), origin_(program.size(), none),
      last_use_(program.size(), none) {
  for (int id = 0; id < program.size(); ++id) {
    const auto* input = program[id].as<prim::Input>();
    if (input == nullptr) continue;
    buffer_of_[id] = input->memory.address;
    origin_[id] = id;
    if (input->memory.buffer != none) views_.emplace(input->memory.buffer, id);
  }
  for (int stage = 0; stage < count_of(stages); ++stage) {
    for (const int output : stages[stage].outputs) last_use_[output] = stage;
    for (const int input : stages[stage].inputs) last_use_[input] = stage;
    if (const int call = stages[stage].call;
        call != none && !program[call].is<prim::Gemm>() && !program[call].is<prim::Contraction>())
      last_fallible_ = stage;
  }
  if (is_stepwise) last_fallible_ = std::max(last_fallible_, count_of(stages) - 2);
}

bool Buffers::is_donated(int input) const {
  const prim::Memory& memory = program_[input].as<prim::Input>()->memory;
  const auto [first, last] = views_.equal_range(memory.buffer);
  return memory.is_donatable && std::none_of(first, last, [&](const auto& view) {
           return view.second != input &&
                  (is_kept(view.second) || last_use_[view.second] >= stage_);
         });
}

Buffers::Reuse Buffers::reuse_of(int input, int output) const {
  const Term& old = program_[input];
  const Term& fresh = program_[output];
  if (last_use_[input] != stage_ || is_kept(input) || size_of(old.type) != size_of(fresh.type) ||
      old.size() != fresh.size())
    return Reuse::no;
  const int origin = origin_[input];
  if (origin == none) return Reuse::yes;
  const bool is_update = fresh.base() == input && !fresh.is<prim::Scatter>();
  if (!(is_update && program_[origin].as<prim::Input>()->memory.is_updatable) &&
      !is_donated(origin))
    return Reuse::no;
  return stage_ > last_fallible_ ? Reuse::yes : Reuse::too_early;
}

void Buffers::replace(int input, int output) {
  buffer_of_[output] = of(input);
  origin_[output] = origin_[input];
  last_use_[input] = none;
}

void Buffers::finish_stage() {
  const Stage& stage = stages_[stage_];
  for (const std::vector<int>* terms : {&stage.inputs, &stage.outputs})
    for (const int term : *terms)
      if (last_use_[term] == stage_ && !is_kept(term)) {
        last_use_[term] = none;
        recycle(of(term));
      }
  for (const int buffer : std::exchange(scratch_, {})) recycle(buffer);
  ++stage_;
}

int Buffers::take(SymInt bytes) {
  const auto found = free_.find(bytes.hint());
  // Comparing the sizes makes it a guard that they stay equal.
  if (found != free_.end() && bytes_[found->second - given_] == bytes)
    return free_.extract(found).mapped();
  bytes_.push_back(bytes);
  return given_ + count_of(bytes_) - 1;
}

void Buffers::recycle(int buffer) {
  // Step by step, a buffer is freed after its last use, and a reused one would be moved in vain.
  if (buffer >= given_ && !is_stepwise_) free_.emplace(bytes_[buffer - given_].hint(), buffer);
}

} // namespace afx::jit
