#pragma once

#include "runtime/backend.hpp"

namespace afx::runtime {

/// Hands out zeroed words on a device, to which kernels report failures by address. Their few
/// blocks never move, and do not count against a limit of memory. The caller holds the Lock.
class StatusWords {
public:
  static constexpr int words_per_block = 512;

  struct Word {
    /// Once nothing refers to a block, it is zeroed and used again.
    std::shared_ptr<std::uint64_t[]> block;
    int position = 0;

    std::uint64_t* address() const { return block.get() + position; }
  };

  explicit StatusWords(Backend& backend) : backend_(backend) {}

  Word take();

private:
  Backend& backend_;
  std::vector<std::uint64_t*> idle_;
  Word next_{nullptr, words_per_block};
};

} // namespace afx::runtime
