#pragma once

// The planner's view of one evaluation: a term for each operation, in dependency order. It holds no
// address and no number's value, so a plan made from it suits every evaluation with the same trace.

#include "ir/kernel.hpp"
#include "ir/routines.hpp"
#include "runtime/plan.hpp"
#include "support/index_map.hpp"

#include <afx/core/options.hpp>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace afx::jit {

constexpr int none = -1;

/// What is known about a matrix from the way it was made.
enum class Structure : std::uint8_t {
  general,
  diagonal,
  identity,
  outer ///< It multiplies a column by a row.
};

/// What the graph says about a node.
struct Marks {
  bool wanted = false;  ///< It must be in memory afterwards.
  bool visible = false; ///< Something outside the evaluation can still reach it.
  bool unfused = false; ///< Each of its operations is a kernel of its own.
  bool reassociate = false;
  Precision precision = Precision::full;
  Structure structure = Structure::general;
};

/// What the planner may know about an array that is already in memory.
struct Memory {
  int alignment = 16;              ///< Of its first element, in bytes, up to 16.
  bool disposable = false;         ///< Nothing outside needs its buffer, which it fills row-major.
  bool is_the_destination = false; ///< It is the very region that the evaluation writes.
  int buffer = none;               ///< If known: a number that slices of one array have in common.
  int first_alias = none;          ///< The first entry that is known to start at its address.
};

struct Term {
  // clang-format off
  enum class Form : std::uint8_t {
    stored, number, iota,
    apply, call, view,
    gather,  ///< Of its first operand, at the indices that the others give.
    reduce, scan,
    tally,   ///< The sums of a matrix's rows, ir::tallied_rows() at a time.
    scatter, ///< Its first operand, changed at the offsets of the second by the values of the third.
    product, solver, result,
    transform,
    guard    ///< It has no value. The plan gives way unless its operand, one bool, is true.
  };
  // clang-format on

  Form form;
  DType type;
  Shape shape = {};
  std::vector<int> operands = {};
  Marks marks = {};
  int entry = none;       ///< The node of the trace that has this value.
  int destination = none; ///< The stored term that this value is written over.

  Shape strides = {};                     ///< stored
  Memory memory = {};                     ///< stored
  int number = 0;                         ///< number
  Op op = Op::cast;                       ///< apply
  const ir::Function* function = nullptr; ///< call
  IndexMap map = {};                      ///< view; gather, for the axes that no index gives
  /// view: the map runs over the source's row-major order as if it were one axis.
  bool flat = false;
  ir::Reducer reducer = {};
  AxisSet axes = 0; ///< reduce, scan; gather, the source's axes that the indices give
  ir::Scatter scatter = {};
  ir::Solver call = {}; ///< solver; its results follow it
  int result_count = 0; ///< solver
  /// product, once folded. Its addresses name terms.
  std::optional<runtime::GemmStep> gemm = {};
  bool is_triangle = false;     ///< product: only its upper triangle is read.
  ir::Algorithm algorithm = {}; ///< product
  ir::ProductTile tile = {};    ///< reduce, if it stands for a product
  ir::Transform transform = {};
  runtime::Coefficient alpha = {}; ///< transform, if it is a sparse product
  std::vector<std::string_view> rules = {};

  int uses = 0;
  /// Why consumers do not compute this term themselves; empty if they do.
  std::string_view cut = {};

  int64_t size() const { return shape.elements(); }
  int64_t bytes() const { return size() * size_of(type); }
  bool is_live() const { return uses > 0 || marks.wanted || form == Form::guard; }
  /// It costs nothing but a read: memory, a number or an index.
  bool is_leaf() const { return form <= Form::iota; }
  /// A generated kernel can compute it.
  bool is_fusible() const { return form != Form::stored && form <= Form::scatter; }
  /// Of its memory, relative to its first element.
  Layout layout() const {
    return form == Form::stored ? Layout{shape, strides} : Layout::row_major(shape);
  }
};

class Program {
public:
  explicit Program(runtime::Caution caution) : caution_(caution) {}

  runtime::Caution caution() const { return caution_; }

  int add(Term term);
  /// An elementwise operation on terms that broadcast together.
  int apply(Op op, DType type, std::vector<int> operands);
  int copy(int term) { return apply(Op::cast, terms_[term].type, {term}); }
  /// A constant of rank 0. A program holds no numbers of its own, so it is read off an index.
  int integer(int64_t value, DType type);
  int view(int term, IndexMap map, const Shape& shape);
  int reduce(ir::Reducer reducer, DType type, int term, AxisSet axes, const Shape& shape);

  /// Keeps the use counts right, also for the terms that this leaves unused. If any operand was
  /// added later than the term, call restore_order() after the last such change.
  void set_operands(int term, std::vector<int> operands);
  /// Gives a term the value of one that was added later.
  void replace(int term, int replacement);
  /// Renumbers the terms so that each follows its operands, and the guards come as early as they
  /// can.
  void restore_order();

  /// Whether one consumer, and nothing else, needs a term, so that a rewrite may do away with it.
  bool is_private(int term) const;
  /// Whether two terms start at one address, once they are in memory.
  bool are_aliases(int a, int b) const;

  Term& operator[](int term) { return terms_[term]; }
  const Term& operator[](int term) const { return terms_[term]; }
  int size() const { return count_of(terms_); }

  /// The shape that a kernel runs over to compute a term.
  const Shape& domain_of(int term) const;
  /// The indices at which a term reads `operand`, when it is itself at `at`.
  IndexMap operand_map(int term, int operand, const IndexMap& at) const;
  /// Likewise for the source of a gather. Each of its indices counts as one of `loops`.
  IndexMap gathered_map(int term, const IndexMap& at, std::span<const int> loops) const;
  /// Likewise for a reduction. Its reduced axes follow new loops, from `first_loop` on.
  IndexMap reduced_map(int term, const IndexMap& at, int first_loop) const;
  /// The extents of those loops.
  Shape reduced_extents(int term) const;

private:
  runtime::Caution caution_;
  std::vector<Term> terms_;
  bool is_in_order_ = true;
};

/// The axes of `shape` that are longer than 1 follow the loops in order, but for `skipped` ones.
IndexMap placed(const Shape& shape, AxisSet skipped = 0);
/// Reads an array with the indices of a shape that differs only in axes of extent 1.
IndexMap aligned(const Shape& from, const Shape& to);

} // namespace afx::jit
