#pragma once

// The choices that the planner leaves to measurement. None changes an elementwise result or a
// reduction, only the order in which a product is added up.

#include "ir/routines.hpp"
#include "jit/fuse/nest.hpp"

namespace afx::jit {

/// For a kernel that reduces nothing. Zeros stand for the planner's own choice.
struct LaunchShape {
  int threads = 0; ///< Of a GPU's block.
  int batch =
      0; ///< On a GPU, the runs that a thread loads together. On a CPU, 1024s of points a task.

  friend bool operator==(LaunchShape, LaunchShape) = default;
};

/// At most one of these is set.
struct Choice {
  ir::Algorithm algorithm = {};
  ir::ProductTile tile = {};
  LaunchShape launch = {};

  friend bool operator==(const Choice&, const Choice&) = default;
};

/// Of real matrices, in row-major terms.
struct ProductShape {
  DType type;
  SymInt rows;
  SymInt inner;
  SymInt columns;
  std::array<bool, 2> is_transposed;
};

/// This one gives the same choice for everything.
class Advisor {
public:
  explicit Advisor(const Choice& choice = {}) : choice_(choice) {}
  virtual ~Advisor() = default;

  virtual Choice for_product(const ProductShape& /*shape*/) { return choice_; }
  /// `source` is that of the kernel with the planner's own choice.
  virtual Choice for_kernel(const Nest& /*nest*/, const std::string& /*source*/) { return choice_; }

private:
  Choice choice_;
};

} // namespace afx::jit
