#pragma once

// The bare operations that set the floors, with nothing of afx in them.

#include <cstdint>
#include <functional>

namespace bench {

/// C = alpha op(A) op(B) + beta C, for row-major matrices of double, with C m by n.
struct BareGemm {
  int m;
  int n;
  int k;
  bool transpose_a;
  bool transpose_b;
  const double* a; ///< On the host.
  const double* b;
  double alpha = 1;
  double beta = 0;

  int leading_a() const { return transpose_a ? m : k; }
  int leading_b() const { return transpose_b ? k : n; }
};

/// An operation whose memory is ready.
struct Bare {
  std::function<void()> start;
  std::function<void()> wait;
};

struct Machine {
  Bare (*copy)(std::int64_t bytes);
  /// Multiplies and adds in registers, on every core. A fused pair counts as two operations.
  Bare (*arithmetic)(std::int64_t operations, bool is_double);
  Bare (*gemm)(const BareGemm& call);
  Bare (*launch)(); ///< Of a kernel that does nothing.
  Bare (*transfer)(void* host, std::int64_t bytes, bool is_upload);
};

} // namespace bench
