#pragma once

// The kernel IR: straight-line values over an iteration space. It holds structure only. Extents,
// strides, addresses and numbers are arguments, so one kernel serves every size.

#include "ir/contraction.hpp"
#include "ir/function.hpp"
#include "ir/matrix_routine.hpp"
#include "ir/reducer.hpp"
#include "prelude/sequence.hpp"
#include "support/sym_int.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace afx::ir {

/// How a scattered value meets the one in memory. The result never depends on the order: `add` and
/// `max` are for int64 alone, and values that are assigned to one place must be equal.
enum class Scatter : std::uint8_t { assign, add, max };

const char* name_of(Scatter scatter);

/// Other operations, and reductions, see the half types as float.
constexpr bool takes_half(Op op) {
  return op == Op::cast || op == Op::where || op == Op::nextafter;
}

// Every axis belongs to a scope. The outer one indexes results and is parallel. The inner one is
// what the kernel's main reductions run over, in parallel too. Each later scope is the serial loop
// of one nested reduction.
constexpr int outer_scope = 0;
constexpr int inner_scope = 1;
constexpr int first_serial_scope = 2;

struct Axis {
  int scope;
  /// The extent, for a short serial loop that is unrolled; else 0.
  int fixed_extent = 0;
};

enum class Stride : std::uint8_t { zero, one, any };

/// How a run of lanes is read or written. One that is `packed` is contiguous and, on a GPU, aligned
/// to its size. One that is `unaligned` is only contiguous. A GPU moves a `field` with its records.
enum class Run : std::uint8_t { strided, unaligned, packed, field };

/// One of several operands that lie side by side in memory and together fill each step of the
/// lanes, as the channels of a pixel do. They are addressed from the first, so that their accesses
/// merge.
struct Field {
  int first;     ///< That operand.
  int position;  ///< In elements, from that one.
  int width;     ///< How many there are.
  int alignment; ///< Of the first at the start of a row, in bytes.
};

/// An affine function of the loop indices: an address, or the value of an index.
struct Operand {
  enum class Role : std::uint8_t { input, output, index };

  Role role;
  DType type;
  std::vector<Stride> strides = {};
  Run run = Run::strided;
  /// Each use adds an offset that the kernel computes: a gather or a scatter.
  bool indirect = false;
  /// It runs across the lanes, and a GPU block turns its tile round in shared memory.
  bool staged = false;
  /// An axis, unrolled or of a contraction, along which it lies in aligned runs of 16 bytes. A GPU
  /// reads those at once.
  int aligned_axis = -1;
  /// If it is a neighbour in a stencil: how far down and across from the element that is written.
  std::optional<std::array<int, 2>> shift = {};
  std::optional<Field> field = {};
};

struct Value {
  enum class Form : std::uint8_t {
    operand,
    number,
    apply,
    call,
    gather,
    scan,
    reduce,
    routine,
    component,
    product ///< A sum of products of its two arguments, in a contraction.
  };

  /// How a GPU's contraction applies an operation.
  enum class Manner : std::uint8_t {
    plain,
    rough,        ///< It may be off by a few units in the last place.
    by_reciprocal ///< A quotient with the plain one's bits, whose divisor many points share.
  };

  Form form;
  DType type;
  /// Which operand or number it reads, which scope it folds, or which component it is of a pair or
  /// of the results of a routine.
  int source = 0;
  Op op = Op::cast;
  Reducer reducer = Reducer::sum;
  /// Earlier values. A gather takes an offset; an argmin or argmax, the value and its position.
  std::vector<int> arguments = {};
  const Function* function = nullptr;
  MatrixCall routine = {};
  Manner manner = Manner::plain;

  bool applies(Op own) const { return form == Form::apply && op == own; }
  bool adds_up() const {
    return form == Form::product ||
           (form == Form::reduce && (info(reducer).adds || reducer == Reducer::mean));
  }
  bool reads_operand() const { return form == Form::operand || form == Form::gather; }
  bool is_leaf() const { return form == Form::operand || form == Form::number; }
  /// It has a reducer's state.
  bool folds() const { return form == Form::scan || form == Form::reduce; }
  /// It has a result after each step, so its scope must be walked in order.
  bool is_running() const { return form == Form::scan; }
  /// It is known once a pass over the inner scope is complete.
  bool is_total() const { return form == Form::reduce && source == inner_scope; }
  /// Only its components are of use.
  bool is_pair() const { return form == Form::reduce && gives_pair(reducer); }
  /// What it does, in a word; empty for a leaf.
  std::string word() const;

  friend auto operator<=>(const Value&, const Value&) = default;
};

/// For each value, whether it is one of `wanted` or is needed for one. What lies behind a value
/// that passes the test `ends` does not count.
std::vector<bool> needed_for(const std::vector<Value>& values, const std::vector<int>& wanted,
                             bool (Value::*ends)() const = nullptr);

struct Store {
  int operand;
  int value;
  int offset = -1; ///< For an indirect operand. Where the offset is negative nothing is stored.
  Scatter scatter = Scatter::assign;
  /// If set, it folds the rows of a block with this operation. The outer axes are then the block
  /// and the row in it, and the last block ends with the outer units.
  std::optional<Op> fold = {};
};

/// How many of the rows of a matrix go into each of its partial sums.
SymInt rows_per_partial_total(SymInt rows, bool on_gpu);
bool has_partial_reductions(const std::vector<Store>& stores);

/// The results of a small product that one block computes.
struct ProductTile {
  int rows = 0;
  int columns = 0;

  friend bool operator==(ProductTile, ProductTile) = default;
};

/// The small products of a batch that one block computes. Without any, there is no such schedule.
struct BatchTile {
  static constexpr int longest_side = 32;

  int products = 0;
  int rows = 0;
  int columns = 0;
  int depth = 0; ///< The length of the inner axis.
  /// On a CPU: whatever follows the sums runs through all these products as through one long row.
  bool is_flat = false;
};

/// The results of a reduction over all pairs of two lists that one warp computes.
struct PairTile {
  static constexpr int rows = 16;
  static constexpr int columns = 32;
  static constexpr int side = 4; ///< Of the square that one thread has.
};

/// One side of a tiled product: a value that follows the inner axis and only one of the outer two.
struct TiledFactor {
  int value = 0;
  bool runs_along_inner = false; ///< In memory.
};

/// A sum of products of a signal, read through a sliding window, and taps that are the same for
/// every result. Without rows, there is no such schedule.
struct FilterTile {
  /// How the window slides along one of the last two outer axes.
  struct Slide {
    int taps = 1;
    int axis = -1; ///< The inner one that counts them, if there are several.
  };

  int rows = 0;
  int columns = 0;
  Slide down = {};
  Slide across = {};
  bool is_padded = false; ///< The products are Op::multiply_padded.
};

/// Several iterations of a stencil in one pass. Without steps, there is no such schedule.
struct StencilTile {
  int steps = 0;
  bool is_aligned = false; ///< Every row starts with a whole run of lanes.
};

/// How the space is cut up. Lanes run along the last axis of the outer or of the inner scope.
struct Schedule {
  bool lanes_are_inner = false;
  int lanes = 1;
  /// On a GPU, rows may start anywhere and have any length. See kernel/unaligned.cuh.
  bool masks_lanes = false;
  /// The runs of a row then start up to so many elements early, which aligns its first store.
  int lane_slack = 0;
  /// A GPU thread loads what the units of a batch gather before it computes any of them.
  bool gathers_ahead = false;
  int unroll = 1; ///< The units, each a run of lanes, that a GPU thread loads before it uses any.
  int rows = 1;   ///< The reductions that it works on together.
  /// How many of those units never lie past the end of a row that is kept in registers.
  int live_unroll = 0;
  bool holds_row = false; ///< A thread group loads all of a row at once, and keeps it in registers.
  /// Units that are all inside the row run without tests, and what they have in common runs once.
  bool peels_batches = false;
  /// On a CPU, the runs of a row for which there is room to keep expensive values between passes.
  int kept_runs = 0;
  /// On a GPU, each thread adds up its share of a block's partial sums in registers.
  bool keeps_partial_totals = false;
  /// A block or a task combines what it scatters in counters of its own.
  bool combines_scatter = false;
  bool scans_in_warps = false; ///< Along rows that are long enough for whole batches.
  /// The blocks of a GPU share a row of a scan, and each hands its total on to the later ones.
  bool chains_scan = false;
  /// The threads of a GPU block share a column of a scan.
  bool shares_columns = false;
  int threads = 1;
  /// The blocks that a multiprocessor must have room for. Told nothing, the assembler would save
  /// registers by waiting for each load before it starts the next.
  int resident_blocks = 1;
  int tile_across = 1;
  int tile_rows = 1;
  int tile_strips = 1;
  bool tiles_downwards = false;
  bool stages_tiles = false;
  /// Extra columns of a staged tile, which let each of its rows start where the output is aligned.
  int tile_overhang = 0;
  bool tiles_pairs = false; ///< In a PairTile over the last two outer axes.
  BatchTile batch = {};
  FilterTile filter = {};
  StencilTile stencil = {};
  std::array<TiledFactor, 2> factors = {}; ///< For a filter, the signal and the taps.
  bool wide_indices = true;
  std::optional<Contraction> contraction = {};
  /// Each formula of a contraction has its lanes along an axis of its own.
  std::optional<int> lane_axis = {};

  /// It runs a scan twice, the first time only for its totals.
  bool rehearses() const { return chains_scan || shares_columns; }
  /// The schedule itself adds up products, and the kernel only gives it their factors.
  bool multiplies() const { return contraction || batch.products > 0 || filter.rows > 0; }
};

/// A sum of `where(position < end, x, filler)`, which can stop early if the filler is 0.
struct RaggedSum {
  int position; ///< An operand, which counts the steps of the inner scope.
  int end;
  int filler;
};

struct Kernel {
  std::vector<Axis> axes; ///< In the order of their scopes.
  std::vector<Operand> operands;
  std::vector<DType> numbers;
  std::vector<Value> values;
  std::vector<Store> stores;
  Schedule schedule;
  /// The slabs of a prelude::Frame, for the output of its first store. Such a kernel folds nothing.
  int frame_slabs = 0;
  /// One for each main reduction, or none. The inner scope can stop at the greatest of their ends.
  std::vector<RaggedSum> ragged_sums = {};
  bool avoids_doubles = false;

  /// Whether this reduction of floats has a state of prelude/paired.hpp.
  bool is_paired(int fold) const;
  int rank_of(int scope) const;
  int lane_axis() const;
  /// The steps along an axis that one unit or one tile covers, and any that a row needs besides.
  std::array<int, 2> tile_along(int axis) const;
  /// The greatest shift of an operand, down and across.
  std::array<int, 2> reach() const;
  /// Made of the first few operations, and of all that are not elementwise: `subtract_square_sum`.
  std::string name() const;
  std::string listing() const;
};

/// What follows from the values of a kernel.
struct Analysis {
  explicit Analysis(const Kernel& kernel);

  /// For each operand and each value, the scopes that it changes with, a bit each.
  std::vector<AxisSet> operand_scopes;
  std::vector<AxisSet> value_scopes;
  /// For each value, how many passes over the inner scope must be complete before it is known.
  std::vector<int> ready_after;
  std::vector<bool> follows_fold; ///< For each value, whether it is one or needs one.
  /// For each store, its pass; `passes` if it follows them all.
  std::vector<int> store_pass;
  std::vector<int> main_reductions; ///< Those over the inner scope, or else a scan.
  /// For each value, the pass that computes it for later ones too; -1 if each computes its own.
  std::vector<int> kept_by;
  int passes = 1;

private:
  void choose_kept_values(const Kernel& kernel);
};

/// Where each argument lies among a kernel's 8-byte words: the prelude's Space, then each operand's
/// base and its strides that are `any`, then the numbers, then any Frame or StencilGrid, or the
/// number of places that a combined scatter has.
struct ArgumentLayout {
  explicit ArgumentLayout(const Kernel& kernel);

  enum Word { scratch, tickets, outer_units, inner_units, splits, first_extent };

  std::vector<int> operands;
  std::vector<int> numbers;
  int frame;
  int words;
};

/// A GPU kernel with splits has at most this many blocks along x: one ticket each.
constexpr int max_split_blocks = 4096;

/// A grid of blocks. On the CPU a block is a task of `block_x` outer units.
template <class Int> struct BasicLaunch {
  Int grid_x = 1;
  Int splits = 1;
  Int block_x = 1;
  Int block_y = 1;
  std::optional<prelude::Barrier> barrier = {}; ///< If it is a loop.
  int shared_bytes = 0;          ///< That a block has besides what its code declares.
  std::uint64_t solo_phases = 0; ///< See prelude::SequenceHead.
};
using Launch = BasicLaunch<int64_t>;

} // namespace afx::ir
