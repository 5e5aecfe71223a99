#include "runtime/status_words.hpp"

#include "runtime/lock.hpp"

namespace afx::runtime {

StatusWords::Word StatusWords::take() {
  if (next_.position == words_per_block) {
    static constexpr std::array<std::uint64_t, words_per_block> zeros{};
    if (idle_.empty()) {
      std::byte* const memory = backend_.allocate(sizeof zeros);
      if (memory == nullptr) throw OutOfMemory("there is no room for the checks of indices");
      idle_.push_back(reinterpret_cast<std::uint64_t*>(memory));
    }
    std::uint64_t* const block = idle_.back();
    backend_.upload(block, zeros.data(), sizeof zeros);
    idle_.pop_back();
    next_ = {{block, [this](std::uint64_t* unused) {
                const Lock lock;
                idle_.push_back(unused);
              }}};
  }
  return {next_.block, next_.position++};
}

} // namespace afx::runtime
