#pragma once

#include "runtime/memory/manager.hpp"

namespace afx::runtime {

/// Hands out zeroed words on a device, to which kernels report failures by address. Their few
/// blocks never move, and do not count against a limit of memory. The caller holds the Lock.
class StatusWords {
public:
  static constexpr int words_per_block = 512;

  struct Word {
    std::shared_ptr<std::uint64_t[]> block;
    int position = 0;

    std::uint64_t* address() const { return block.get() + position; }
  };

  StatusWords(Backend& backend, Memory& memory) : backend_(backend), memory_(memory) {}

  Word take();

private:
  Backend& backend_;
  Memory& memory_;
  Word next_{nullptr, words_per_block};
};

} // namespace afx::runtime
