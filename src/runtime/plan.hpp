#pragma once

// A finished plan: what to run, with no reference to any particular array or number.

#include "ir/primitives.hpp"
#include "runtime/backend.hpp"
#include "runtime/caution.hpp"
#include "runtime/recycled.hpp"
#include "runtime/run/captures.hpp"
#include "runtime/run/replay.hpp"
#include "runtime/tiles/window.hpp"

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace afx::runtime {

/// A place in one of the plan's buffers. The first `Plan::given` buffers are supplied by the
/// caller.
struct Address {
  int buffer = 0;
  int64_t byte = 0;
};

/// Where each of them starts.
using Addresses = SmallVector<std::byte*>;

/// What all sizes of one kernel have in common.
struct KernelCode {
  ir::Kernel kernel;
  std::string source;
  int cost; ///< Roughly, the instructions for one point.
  /// If it is several kernels in one launch. `kernel` is then the first of them.
  std::optional<ir::Sequence> sequence = {};
  std::shared_ptr<Module> module = {};

  std::string name() const { return sequence ? sequence->name() : kernel.name(); }
};

struct KernelStep {
  struct Pointer {
    int word;
    Address address;
    bool is_written = false;
    int64_t bytes = 0; ///< That the kernel touches.
    int array = -1;    ///< What the pointers into one array have in common.
  };
  struct Argument {
    int word;
    int number;
  };

  std::shared_ptr<KernelCode> code = {};
  ir::Launch launch = {};
  /// The arguments, but for the pointers and numbers.
  std::vector<std::uint64_t> words = {};
  std::vector<Pointer> pointers = {};
  std::vector<Argument> numbers = {};
  bool is_tuned = false;
};

/// About how many bytes it reads, or writes. What several accesses share is counted once.
int64_t traffic_of(const KernelStep& step, bool is_written);

/// A kernel that a step runs, and its arguments but for the pointers and numbers.
struct KernelPart {
  const ir::Kernel* kernel;
  std::span<const std::uint64_t> words;
};

/// There is one, unless the step is a sequence.
SmallVector<KernelPart, 1> parts_of(const KernelStep& step);

struct GemmStep {
  ir::Gemm call;
  Address a;
  Address b;
  Address c;
  prim::Scalars scalars;
  bool accumulates = false; ///< If not, C is never read.
  Address bias = {};
  /// A and B in parts, for Precision::split_bf16.
  std::optional<std::array<prim::Bf16Parts<Address>, 2>> bf16_parts = {};
};

struct SolverStep {
  struct Array {
    Address start;
    int64_t stride; ///< The bytes from one item of the batch to the next.
  };

  ir::Solver call;
  std::vector<Array> arrays = {};
};

struct LibraryStep {
  ir::LibraryCall call;
  std::vector<Address> inputs;
  Address output;
  ir::Coefficient alpha = {};
};

struct CopyStep {
  Address to;
  Address from;
  int64_t bytes;
};

/// Waits for one bool, and throws GaveWay if that is false.
struct CheckStep {
  Address verdict;
};

/// A kernel as a series of launches, each over one tile of its loops and on copies of what that
/// tile touches.
struct Chunks {
  struct Array {
    Address start;
    Window window;
  };
  /// An operand that counts positions, and so must start where the tile does.
  struct Index {
    int word;
    Point strides;
  };

  Point extents;
  Point tile;
  std::vector<Array> arrays = {};
  std::vector<Index> indices = {};
  KernelStep kernel = {}; ///< For one tile. Its buffers are the slots of `arrays`.
};

struct Step {
  /// An array that it writes and, for a kernel, why.
  struct Stored {
    DType type;
    Shape shape;
    std::string_view reason;
  };

  std::variant<KernelStep, GemmStep, SolverStep, LibraryStep, CopyStep, CheckStep> work;
  /// What it does, without its sizes.
  std::string name = {};
  /// The rewrites that made it, and what kept it from being fused.
  std::vector<std::string> notes = {};
  std::vector<Stored> stored = {};
  /// It only prepares the next step's arrays, so the two are placed in memory as one.
  bool joins_next = false;
  std::optional<Chunks> chunks = {}; ///< In a stepwise plan.

  /// It needs all its arrays on the device, and may ask for more memory, or wait, as it runs.
  bool is_opaque() const {
    return std::holds_alternative<SolverStep>(work) || std::holds_alternative<LibraryStep>(work) ||
           std::holds_alternative<CheckStep>(work);
  }
};

/// Whether starting a step may keep the host busy for long enough that other threads should not
/// wait.
bool is_slow(const Step& step, const DeviceProfile& device);

struct Use {
  int buffer;
  /// Whether a value that the buffer had before is changed.
  bool is_written;
};

std::vector<Use> uses_of(const Step& step);

/// All the steps of a loop's body as one kernel, which runs any number of iterations.
struct LoopKernel {
  std::shared_ptr<KernelCode> code;
  /// Its parts run over the same elements, and give each to the same thread.
  bool is_by_element;
};

/// A loop's body that is one write, to most of an array, of a function of each element's
/// neighbours.
struct Stencil {
  int source; ///< The buffer that it reads.
  int target; ///< The one that it writes.
  int steps;  ///< How many iterations share a pass over memory.
  /// On a GPU, a kernel for such a pass. Its last word is the number of iterations.
  std::optional<Step> pass = {};
  // Otherwise, in positions along the first axis of the body's kernel:
  int64_t reach = 0; ///< How far away its neighbours are.
  int64_t band = 0;  ///< How many are computed at a time.
};

struct Plan {
  /// The node at `entry` of the trace ends up in `buffer`.
  struct Result {
    int entry;
    int buffer;
    int ready_after = 0; ///< So many steps, of which the last has made it or has checked its range.
  };

  /// The plan computes so many elements of a node that stays pending and within the program's
  /// reach.
  struct Unstored {
    int entry;
    int64_t elements;
  };

  int given = 0;
  std::vector<int64_t> buffer_bytes; ///< Of the buffers after the given ones.
  std::vector<Step> steps;
  std::vector<Result> results;
  std::vector<Unstored> unstored;
  std::vector<int> overwritten; ///< Given buffers.
  /// The entry of a small write that copies a whole array, only because a later step may fail and
  /// the array must outlive that. By itself it would run in place.
  int blocked_write = prim::none;
  /// Made for a device that cannot hold all its buffers. Only its last step overwrites a given one.
  bool is_stepwise = false;
  Caution caution;
  bool is_loaded = false;
  // For the body of a loop:
  std::optional<LoopKernel> loop;
  std::optional<Stencil> stencil;
};

/// What replays one plan, at one set of extents.
struct Graphs {
  /// Of each run of consecutive kernels, by its first step. They serve any extents.
  std::shared_ptr<std::map<int, Replays>> replays = std::make_shared<std::map<int, Replays>>();
  /// Likewise for runs of kernels, products and copies.
  std::map<int, Captures> captures = {};
};

} // namespace afx::runtime
