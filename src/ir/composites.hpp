#pragma once

// Operations that have several routes to their result. The graph records one whole, and src/lower
// turns it into primitives when it is first needed.

#include "ir/library_calls.hpp"
#include "ir/reducer.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/matrix_function.hpp>
#include <afx/linalg/solve.hpp>
#include <afx/signal/convolve.hpp>
#include <afx/signal/fft.hpp>

#include <variant>
#include <vector>

namespace afx::composite {

/// Of (a, b): matrices, or batches that broadcast. `shape` may drop the axes of a vector.
struct Matmul {
  static constexpr const char* name = "matmul";
  Shape shape;
};

/// The running sum, product or maximum. The values are not of a half type.
struct Accumulate {
  static constexpr const char* name = "accumulate";
  ir::Reducer reducer;
  int axis;
};

/// Of (a, b): h[t] = a[t] h[t - 1] + b[t], along an axis that is longer than 1. a has the rank of
/// b, and its type or its real type, and broadcasts to it. They are floating or complex, and not
/// half.
struct Recurrence {
  static constexpr const char* name = "linear_recurrence";
  int axis;
};

/// Of (offsets, values): for each of `places`, the sum of the values whose offset names it, with
/// bits that do not depend on their order. It is an int64, a float64 or a complex128.
///
/// For integers, a negative offset names no place. For other values all offsets are in range, and a
/// place that gets nothing holds -0, which changes nothing that it is added to.
struct Totals {
  static constexpr const char* name = "totals";
  int64_t places;
  int64_t most; ///< No more offsets than this are equal.
};

/// Of (x, indices, terms), with the indices in range.
struct ScatterAdd {
  static constexpr const char* name = "scatter_add";
  int axis;
};

/// For each index in [0, places), the row-major position of the last that equals it.
struct LastMentions {
  static constexpr const char* name = "last_mentions";
  int64_t places;
};

/// Stably, with NaN as the greatest.
struct Sort {
  enum class Gives : std::uint8_t { values, order };

  static constexpr const char* name = "sort";
  int axis;
  Gives gives;
};

/// The positions of the greatest elements, from the greatest down, and equal ones in their order.
struct Greatest {
  static constexpr const char* name = "topk";
  int axis;
  int64_t count;
};

/// For each rank, the element that a sort along the last axis would put there.
struct Ranked {
  static constexpr const char* name = "order_statistics";
  std::vector<int64_t> ranks; ///< Rising.
};

struct Fourier {
  /// An axis to transform, and the length of the signal along it.
  struct Line {
    int axis;
    int64_t length;
  };

  const char* name;
  std::vector<Line> lines; ///< In the order of their axes, but for a real one, which is last.
  bool is_inverse;
  bool is_real;
  FftNorm norm;
  bool is_hermitian; ///< The spectrum is known to be that of a real signal.

  /// For an operand of this shape.
  Shape signal(Shape shape) const {
    for (const auto [axis, length] : lines) shape[axis] = length;
    return shape;
  }
  Shape spectrum(const Shape& operand) const {
    Shape shape = signal(operand);
    if (is_real) shape[lines.back().axis] = lines.back().length / 2 + 1;
    return shape;
  }
};

/// Any other length is transformed through a longer one, which may pass what a library can count.
constexpr bool has_small_factors(int64_t length) {
  for (const int factor : {2, 3, 5, 7})
    while (length % factor == 0) length /= factor;
  return length == 1;
}

/// Of (signal, filter), which have one type. The filter runs over the last axes of the signal.
struct Convolve {
  /// The part of a full convolution that is wanted, along one axis of the signal.
  struct Stretch {
    int axis;
    int64_t length;
    int64_t taps;
    int64_t first;
    int64_t count;
  };

  const char* name;
  std::vector<Stretch> stretches;
  ConvolveMethod method;
};

/// A convolution layer ties three arrays together: it sums their products. This gives the
/// derivative of that sum by one of them, from the other two in their order.
struct Layer {
  using Slot = ir::Layer::Slot;
  using enum Slot;

  /// The slot of an operand.
  int slot_of(int operand) const { return operand < result ? operand : operand + 1; }

  const char* name;
  Slot result;
  std::array<Shape, 3> shapes;
  Shape stride;
  Shape padding;
  Shape dilation;
  int64_t groups;
};

/// Of a matrix or a batch of them, and then of the other arrays that the public function takes.
/// The last result is a status, if the choices ask for one.
struct Factorize {
  // clang-format off
  enum class Problem : std::uint8_t {
    lu, packed_lu, cholesky, qr, svd, eigh, eig,
    sketched_svd, ///< Its second operand is the random matrix that it starts from.
    solve, lu_solve, cholesky_solve, triangular_solve, least_squares,
    inverse, pseudo_inverse, exponential,
    determinant, log_determinant, rank, norm, condition
  };
  // clang-format on

  const char* name; ///< Of the public function, for errors.
  Problem problem;
  DType type; ///< In which it is solved.
  detail::Choices choices = detail::Choices();
  bool vectors = true;
  Triangle triangle = Triangle::lower;
  Norm norm = Norm::two;
  int64_t rank = 0;   ///< Of a sketch.
  int iterations = 0; ///< Likewise.
};

using Operation = std::variant<Matmul, Accumulate, Recurrence, Totals, ScatterAdd, LastMentions,
                               Sort, Greatest, Ranked, Fourier, Convolve, Layer, Factorize>;

inline const char* name_of(const Operation& operation) {
  return std::visit([](const auto& attributes) { return attributes.name; }, operation);
}

} // namespace afx::composite
