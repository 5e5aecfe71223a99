#pragma once

#include "ir/kernel.hpp"

namespace afx::ir {

/// Several kernels that run in one launch. prelude/sequence.hpp has the order of its arguments.
///
/// One that does not repeat has only independent parts without reductions, which run side by side.
/// One that does is the body of a loop.
struct Sequence {
  struct Part {
    Kernel kernel;
    bool waits = false; ///< It needs all the earlier parts to be complete.
    int words = ArgumentLayout(kernel).words;
  };

  std::vector<Part> parts;
  bool repeats = false;

  /// Where the words of each part start, after the head; and then their total.
  std::vector<int> starts() const;
  std::string name() const;
  std::string listing() const;
};

} // namespace afx::ir
