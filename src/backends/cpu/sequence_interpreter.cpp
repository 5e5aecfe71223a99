#include "backends/cpu/interpreter.hpp"

#include <cstring>

namespace afx::cpu {
namespace {

class SequenceInterpreter : public runtime::Module {
public:
  explicit SequenceInterpreter(const ir::Sequence& sequence)
      : starts_(sequence.starts()), repeats_(sequence.repeats) {
    for (const ir::Sequence::Part& part : sequence.parts)
      parts_.push_back(make_interpreter(part.kernel));
  }

  void launch(const ir::Launch& /*launch*/, std::span<std::uint64_t> given) const override {
    if (!repeats_) return run_parts(given.subspan(prelude::head_words));
    prelude::SequenceHead head{};
    std::memcpy(&head, given.data(), sizeof head);
    const prelude::u64* const positions = head.table + 1 + starts_.back();
    std::vector<std::uint64_t> words(head.table + 1, head.table + 1 + starts_.back());
    for (int64_t iteration = 0; iteration < head.iterations; ++iteration) {
      for (int64_t v = 0; iteration > 0 && v < head.varying; ++v)
        words[positions[v]] = positions[iteration * head.varying + v];
      run_parts(words);
    }
  }

private:
  void run_parts(std::span<std::uint64_t> words) const {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      prelude::PartShape shape{};
      std::memcpy(&shape, &words[starts_[i]], sizeof shape);
      parts_[i]->launch({.grid_x = shape.grid_x, .block_x = shape.block_x},
                        words.subspan(starts_[i] + prelude::shape_words));
    }
  }

  std::vector<std::shared_ptr<runtime::Module>> parts_;
  std::vector<int> starts_;
  bool repeats_;
};

} // namespace

std::shared_ptr<runtime::Module> make_interpreter(const ir::Sequence& sequence) {
  return std::make_shared<SequenceInterpreter>(sequence);
}

} // namespace afx::cpu
