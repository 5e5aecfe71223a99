#pragma once

// A finished plan: what to run, with no reference to any particular array or number.

#include "ir/kernel.hpp"
#include "ir/transforms.hpp"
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

/// A product of the plan's numbers: alpha or beta.
struct Coefficient {
  struct Factor {
    int number;
    bool divides;
    bool conjugated;
  };

  std::vector<Factor> factors;
  bool negated = false;

  bool is_one() const { return factors.empty() && !negated; }
};

struct KernelStep {
  struct Pointer {
    int word;
    Address address;
    bool is_written = false;
    int64_t bytes = 0; ///< That the kernel touches.
  };
  struct Argument {
    int word;
    int number;
  };

  ir::Kernel kernel;
  ir::Launch launch;
  /// The arguments, but for the pointers and numbers.
  std::vector<std::uint64_t> words;
  std::vector<Pointer> pointers;
  std::vector<Argument> numbers;
  std::string source;
  std::shared_ptr<Module> module;
};

/// A factor of a product as the sum of three bfloat16 matrices, the greatest first.
struct SplitFactor {
  std::array<Address, 3> parts;
  /// As uint32: the bits of its greatest magnitude, and the negated bits of its least but zero.
  std::array<Address, 2> range;
};

struct GemmStep {
  ir::Gemm call;
  Address a;
  Address b;
  Address c;
  Coefficient alpha;
  Coefficient beta;
  bool accumulates = false; ///< If not, C is never read.
  Address bias = {};
  /// The part of alpha that the formula applies to A or B.
  Coefficient moved = {};
  /// A and B in parts, for Precision::split_bf16.
  std::optional<std::array<SplitFactor, 2>> split = {};

  template <class Visitor> void visit_addresses(Visitor visitor) {
    for (Address* address : {&a, &b, &c}) visitor(*address);
    if (call.adds_bias) visitor(bias);
    if (!split) return;
    for (SplitFactor& factor : *split) {
      for (Address& address : factor.parts) visitor(address);
      for (Address& address : factor.range) visitor(address);
    }
  }
};

struct SolverStep {
  struct Array {
    Address start;
    int64_t stride; ///< The bytes from one item of the batch to the next.
  };

  ir::Solver call;
  std::vector<Array> arrays = {};
};

struct TransformStep {
  ir::Transform call;
  std::vector<Address> inputs;
  Address output;
  Coefficient alpha;
};

struct CopyStep {
  Address to;
  Address from;
  int64_t bytes;
};

/// Waits for one bool, and throws GaveWay if that is false.
struct GuardStep {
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
  std::variant<KernelStep, GemmStep, SolverStep, TransformStep, CopyStep, GuardStep> work;
  std::string summary;
  /// The rewrites that made the step, and why its results are stored.
  std::vector<std::string> notes = {};
  /// It only prepares the next step's arrays, so the two are placed in memory as one.
  bool joins_next = false;
  std::optional<Chunks> chunks = {}; ///< In a stepwise plan.

  /// It needs all its arrays on the device, and may ask for more memory, or wait, as it runs.
  bool is_opaque() const {
    return std::holds_alternative<SolverStep>(work) ||
           std::holds_alternative<TransformStep>(work) || std::holds_alternative<GuardStep>(work);
  }
};

struct Use {
  int buffer;
  /// Whether a value that the buffer had before is changed.
  bool is_written;
};

std::vector<Use> uses_of(const Step& step);

struct Plan {
  /// The node at `entry` of the trace ends up in `buffer`.
  struct Result {
    int entry;
    int buffer;
  };

  int given = 0;
  std::vector<int64_t> buffer_bytes; ///< Of the buffers after the given ones.
  std::vector<Step> steps;
  std::vector<Result> results;
  std::vector<int> overwritten; ///< Given buffers.
  /// Made for a device that cannot hold all its buffers. Only its last step overwrites a given one.
  bool is_stepwise = false;
  Caution caution;
  bool is_loaded = false;
  std::string warmed; ///< The architecture for which its trace was last compiled too.
  /// Of each run of consecutive kernels, by its first step.
  std::map<int, Replays> replays;
  /// Likewise for runs of kernels, products and copies.
  std::map<int, Captures> captures;
};

/// The text of explain().
std::string describe(const Plan& plan, Device device);

} // namespace afx::runtime
