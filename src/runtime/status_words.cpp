#include "runtime/status_words.hpp"

#include <array>

namespace afx::runtime {

StatusWords::Word StatusWords::take() {
  if (next_.position == words_per_block) {
    static constexpr std::array<std::uint64_t, words_per_block> zeros{};
    const auto block = memory_.take_uncounted(sizeof zeros);
    backend_.upload(block.get(), zeros.data(), sizeof zeros);
    next_ = {std::reinterpret_pointer_cast<std::uint64_t[]>(block)};
  }
  return {next_.block, next_.position++};
}

} // namespace afx::runtime
