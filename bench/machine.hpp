#pragma once

// The bare operations that set the floors, with nothing of afx in them.

#include <cstdint>
#include <functional>

namespace bench {

/// C = op(A) op(B), for row-major n by n matrices of double.
struct BareGemm {
  std::int64_t n;
  bool transpose_a;
  bool transpose_b;
  const double* a; ///< On the host.
  const double* b;
};

/// An operation whose memory is ready.
struct Bare {
  std::function<void()> start;
  std::function<void()> wait;
};

struct Machine {
  Bare (*copy)(std::int64_t bytes);
  Bare (*gemm)(const BareGemm& call);
};

} // namespace bench
