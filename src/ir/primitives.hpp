#pragma once

// The operations that the graph records and the planner transforms. Each is a function of its
// operands, with no side effect. A struct holds its attributes; its key in the plan cache, its
// equality and its printed form all follow from those members. jit/debug/verify.cpp has the shape
// rules.

#include "ir/coefficient.hpp"
#include "ir/kernel.hpp"
#include "ir/library_calls.hpp"
#include "support/index_map.hpp"

#include <optional>
#include <variant>

namespace afx::prim {

/// No operand, term or entry.
constexpr int none = -1;

/// What the passes need to know of a primitive that they have no rule for.
struct Traits {
  enum class Kind : std::uint8_t {
    memory,      ///< It is there before the plan runs.
    source,      ///< A kernel gets it from its arguments alone.
    elementwise, ///< Its operands broadcast to its shape.
    reindexing,  ///< Its elements are some of those of its first operand.
    join,        ///< Its elements are all those of its operands.
    fold,        ///< It combines elements of its operand.
    write,   ///< It is its first operand with a part changed, and may take over that one's memory.
    routine, ///< A thread computes all its results for one item of a batch.
    component, ///< It is one of the results of a tuple.
    library,   ///< A library computes it.
    check      ///< It has no value.
  };

  const char* name;
  Kind kind;
  /// Why a consumer can never compute it by itself, if so.
  const char* barrier = nullptr;
  bool is_running = false; ///< For a fold: it has a result after each step.
};
using Kind = Traits::Kind;

/// What the planner may know about the memory of an Input.
struct Memory {
  int address = none; ///< Its entry of the trace, or that of a matrix which it is a transpose of.
  int buffer = none;  ///< If known: a number that the views of one buffer have in common.
  std::uint8_t alignment = 16; ///< Of its first element, in bytes, up to 16.
  /// It fills its buffer row-major, and only this evaluation has it. Other views of the buffer lie
  /// outside all that Updates write to it.
  bool is_updatable = false;
  /// Likewise, and only this evaluation has those other views too.
  bool is_donatable = false;
};

struct Input {
  static constexpr Traits traits{"input", Kind::memory};
  SymShape strides;
  Memory memory;
};

/// An array that Updates are to fill.
struct Uninitialized {
  static constexpr Traits traits{"uninitialized", Kind::memory};
};

/// One of the evaluation's plain numbers, which each run of a plan supplies anew.
struct Scalar {
  static constexpr Traits traits{"scalar", Kind::source};
  int position;
};

/// An int64 that the plan itself holds.
struct Constant {
  static constexpr Traits traits{"constant", Kind::source};
  SymInt value;
};

/// Each element is its own row-major position.
struct Iota {
  static constexpr Traits traits{"iota", Kind::source};
};

/// A whole elementwise formula, as an expression template builds it. The planner expands it.
struct Statement {
  static constexpr Traits traits{"statement", Kind::elementwise};
  boost::container::small_vector<Instruction, 32> code;
  boost::container::small_vector<Number, 4> numbers = {}; ///< A plan depends only on their types.
};

struct Apply {
  static constexpr Traits traits{"apply", Kind::elementwise};
  Op op;
};

struct Call {
  static constexpr Traits traits{"call", Kind::elementwise};
  const ir::Function* function;
};

struct View {
  static constexpr Traits traits{"view", Kind::reindexing};
  IndexMap map;
  /// The map runs over the row-major order of the source, as if that were one axis.
  bool is_flat = false;
};

/// Of its first operand. Each of the others has int64 indices, in range, into one of `axes`, and
/// the map gives the rest.
struct Gather {
  static constexpr Traits traits{"gather", Kind::reindexing};
  IndexMap map;
  AxisSet axes;
};

/// Of two or more pieces, none of them empty. The planner turns it into writes or into choices.
struct Concatenate {
  static constexpr Traits traits{"concatenate", Kind::join};
  int axis;
  bool adds_axis = false; ///< The pieces lack it, as those of `stack` do.
};

/// A tuple, if its reducer gives a pair. Its shape may keep or drop axes of extent 1 at will.
struct Reduce {
  static constexpr Traits traits{"reduce", Kind::fold};
  ir::Reducer reducer;
  AxisSet axes;
  bool is_batch = false; ///< It is a sum that stands for a batch of small matrix products.
  /// It stands for a product, and so may add in its own type, as BLAS would.
  bool is_product = false;
};

struct Scan {
  static constexpr Traits traits{"scan", Kind::fold, "it is a scan", true};
  ir::Reducer reducer;
  AxisSet axes; ///< One, which is longer than 1.
};

/// The sums, the minima or the maxima of the rows of a matrix, ir::rows_per_partial_total() at a
/// time.
struct PartialReduce {
  static constexpr Traits traits{"partial_reduce", Kind::fold, "it is a partial reduction"};
  /// Its kernel has the rows as its inner scope, as the reduction that it shares that with does.
  static constexpr AxisSet axes = 0b10;
  Op fold;
};

/// Of (base, value): the base, with the value at the indices that `region` gives for its own.
struct Update {
  static constexpr Traits traits{"update", Kind::write, "it is a write"};
  IndexMap region;
  bool is_flat = false; ///< As for a View.
  /// It is one of a chain whose regions are apart, and whose values read nothing of the chain. They
  /// can run in any order, and so together.
  bool is_patch = false;
  /// Its base is a patch of the same chain. One of an earlier chain may write to the same elements.
  bool continues_chain = false;
};

/// Of (base, offsets, values): the base, with the values put at its row-major offsets. Negative
/// offsets are skipped.
struct Scatter {
  static constexpr Traits traits{"scatter", Kind::write, "it is a scatter"};
  ir::Scatter how;
};

/// A float matrix as the sum of three bfloat16 ones, the greatest first. `T` says where each is.
template <class T> struct Bf16Parts {
  std::array<T, 3> parts;
  T greatest; ///< As a uint32: the bits of its greatest magnitude.
  T least;    ///< Likewise, the negated bits of its least but zero.

  template <class F> auto map(F f) const -> Bf16Parts<decltype(f(least))> {
    return {{f(parts[0]), f(parts[1]), f(parts[2])}, f(greatest), f(least)};
  }
};

/// Of its first two operands: matrices of one BLAS type, or batches of them of one length. Its
/// shape may drop axes of extent 1.
struct Product {
  static constexpr Traits traits{"product", Kind::library};
  bool is_triangle = false; ///< Only its upper triangle is read.
  ir::Algorithm algorithm = {};
  /// The positions of further operands, if the two factors are also there in parts.
  std::optional<std::array<Bf16Parts<int>, 2>> bf16_parts = {};
};

/// A tuple: the results of a kernel that computes products in tiles. See ir/contraction.hpp.
struct Contraction {
  static constexpr Traits traits{"contraction", Kind::library};
  int position; ///< Among the contractions of its program.
};

/// The coefficients of a BLAS call.
struct Scalars {
  ir::Coefficient alpha;
  ir::Coefficient beta;
  ir::Coefficient moved; ///< The part of alpha that the formula applies to A or B.
};

/// A Product, and whatever was folded into it, as one BLAS call.
struct Gemm {
  static constexpr Traits traits{"gemm", Kind::library};

  /// A matrix that starts so many elements into an operand.
  struct Matrix {
    int operand = none;
    SymInt offset = 0;
  };

  ir::BasicGemm<SymInt> call;
  Scalars scalars;
  /// A, B and C. The result starts as the operand of C, if that has one, and C is then overwritten.
  std::array<Matrix, 3> matrices;
  bool accumulates = false; ///< If not, C is never read.
  bool is_update = false;   ///< It stands for an Update, and C overlaps neither A nor B.
  int bias = none;
  std::optional<std::array<Bf16Parts<int>, 2>> bf16_parts = {};
};

/// A tuple: its first operand after the routine, the routine's other results, and an `info`. The
/// operands are the arrays that ir::Routine lists, row-major, and so transposed to the routine.
struct Solve {
  static constexpr Traits traits{"solve", Kind::library};
  ir::Routine routine;
  ir::Transpose op = ir::Transpose::none; ///< Of the matrix that getrs or trsm divides by.
  bool vectors = true;                    ///< For gesvd, gesvj, syevd, geev and sort.
  int key_bits = 0;                       ///< For a sort, if not 0: the bits above these are 0.
};

/// A tuple, with the results of the call for each matrix of a batch. Its own shape is the batch,
/// with which those of its operands and of its results begin.
struct Matrices {
  static constexpr Traits traits{"matrices", Kind::routine, "it factors small matrices"};
  ir::MatrixCall call;
};

struct Fft {
  static constexpr Traits traits{"fft", Kind::library};
  ir::Fft call;
};

struct SparseProduct {
  static constexpr Traits traits{"sparse_product", Kind::library};
  ir::SparseProduct call;
  ir::Coefficient alpha = {};
};

struct SparseSolve {
  static constexpr Traits traits{"sparse_solve", Kind::library};
  ir::SparseSolve call;
};

struct SparseGemm {
  static constexpr Traits traits{"sparse_gemm", Kind::library};
  ir::SparseGemm call;
};

struct Layer {
  static constexpr Traits traits{"layer", Kind::library};
  ir::Layer call;
};

struct Collective {
  static constexpr Traits traits{"collective", Kind::library};
  ir::Collective call;
};

struct Result {
  static constexpr Traits traits{"result", Kind::component};
  int position;
};

/// The plan gives way to a more cautious one unless its operand, one bool, is true.
struct RangeCheck {
  static constexpr Traits traits{"range_check", Kind::check};
};

using Primitive =
    std::variant<Input, Uninitialized, Scalar, Constant, Iota, Statement, Apply, Call, View, Gather,
                 Concatenate, Reduce, Scan, PartialReduce, Update, Scatter, Product, Contraction,
                 Gemm, Solve, Matrices, Fft, SparseProduct, SparseSolve, SparseGemm, Layer,
                 Collective, Result, RangeCheck>;

inline const Traits& traits_of(const Primitive& primitive) {
  return std::visit([](const auto& p) -> const Traits& { return p.traits; }, primitive);
}

/// The axes of its operand that are the inner scope of its kernel; none unless it is a fold.
inline AxisSet inner_axes_of(const Primitive& primitive) {
  return std::visit(
      []<class P>(const P& p) -> AxisSet {
        if constexpr (P::traits.kind == Kind::fold) return p.axes;
        else return 0;
      },
      primitive);
}

/// The index map of a view, a gather or an update; else null.
template <detail::OneOf<Primitive, const Primitive> P> auto* map_of(P& primitive) {
  if (auto* view = std::get_if<View>(&primitive)) return &view->map;
  if (auto* update = std::get_if<Update>(&primitive)) return &update->region;
  auto* gather = std::get_if<Gather>(&primitive);
  return gather != nullptr ? &gather->map : nullptr;
}

template <AnyShape S> struct ArrayType {
  DType type;
  S shape;
};

/// The results of a routine whose first operand is this.
template <AnyShape S>
std::vector<ArrayType<S>> results_of(const Solve& solve, DType type, const S& shape);
template <AnyShape S>
std::vector<ArrayType<S>> results_of(const Matrices& matrices, DType type, const S& batch);

/// The matrices of such an operand, as the routine sees them. Its lines are those of a sort.
template <AnyShape S> struct SolveExtents {
  SolveExtents(const Solve& solve, const S& shape)
      : m(columns_of(shape)),
        n(solve.routine == ir::Routine::sort ? shape.elements() / m : rows_of(shape)),
        batch(solve.routine == ir::Routine::sort ? S() : batch_of(shape)) {}

  ExtentOf<S> m;
  ExtentOf<S> n;
  S batch;
};

} // namespace afx::prim
