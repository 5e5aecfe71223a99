#pragma once

#include "ir/primitives.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/recycled.hpp"

#include <afx/core/options.hpp>

#include <string_view>

namespace afx::jit {

using prim::none;

/// What is known about a matrix from the way it was made.
enum class Structure : std::uint8_t {
  general,
  diagonal,
  identity,
  outer ///< It multiplies a column by a row.
};

/// What an operation keeps from the line on which it was written.
struct Marks {
  bool unfused = false; ///< Each of its operations is a kernel of its own.
  bool reassociate = false;
  bool is_unchecked = false; ///< It checks indices, and no evaluation has yet computed all of it.
  bool is_tiled = false;     ///< Of a product: an evaluation has computed it without storing it.
  Precision precision = Precision::full; ///< Of a product.
  Structure structure = Structure::general;
};

/// The facts from which choose_results() decides whether a pending node is stored.
struct Standing {
  static constexpr int most_halves = 3;

  bool is_requested = false;
  bool is_named = false; ///< Something outside the evaluation refers to it.
  /// How much of it earlier evaluations computed without storing it, in halves of its size.
  std::uint8_t recomputed_halves = 0;
};

/// Whether a trace is the body of a rolled loop, and whether that moves its slices.
enum class Repeats : std::uint8_t { no, in_place, with_moving_offsets };

/// The nodes of one evaluation, inputs first. It is the planner's only input.
///
/// Its key has all that is in its entries, but for their numbers and sizes. Each distinct extent or
/// stride is an argument, and so is each offset; the key says only which one stands where.
class Trace {
public:
  /// What it points to must outlive the trace.
  struct Entry {
    DType type;
    const Shape* shape;
    const prim::Primitive* primitive = nullptr; ///< Null for an array in memory.
    const Shape* strides = nullptr;             ///< Of such an array.
    prim::Memory memory = {};                   ///< Likewise.
    runtime::Place place = {};                  ///< Likewise. It is no part of the key.
    Marks marks = {};
    Standing standing = {};
  };

  using Sizes = runtime::SmallVector<int64_t, 64>;

  /// Where the arguments of an entry start.
  struct Positions {
    int offset; ///< Among the sizes.
    int number;
  };

  /// With `flushes`, nothing that has a name is to stay pending behind what is requested.
  explicit Trace(bool flushes = false, Repeats repeats = Repeats::no);

  /// `inputs` are earlier entries.
  void add(const Entry& entry, std::span<const int> inputs = {});

  bool flushes() const { return flushes_; }
  Repeats repeats() const { return repeats_; }
  int size() const { return count_of(entries_); }
  const Entry& operator[](int entry) const { return entries_[entry]; }
  std::span<const int> inputs_of(int entry) const;

  /// The axes of its first input that the map of an entry may be moved along. Each has an offset
  /// among the arguments, even if that is zero.
  AxisSet offset_axes_of(int entry, const IndexMap& map) const;

  std::string_view key() const { return {key_.data(), key_bytes_}; }
  std::span<const Number> numbers() const { return {numbers_.data(), numbers_.size()}; }
  /// The distinct magnitudes above 1 among its extents, strides and steps.
  std::span<const int64_t> extents() const { return {extents_.data(), extents_.size()}; }
  /// Those of its index maps, in order, on the axes that offset_axes_of() gives.
  std::span<const int64_t> offsets() const { return {offsets_.data(), offsets_.size()}; }

  /// The extents, and then the offsets.
  Sizes sizes() const;
  /// For each entry.
  std::vector<Positions> positions() const;

private:
  template <class T> void put(const T& field);
  void grow_key();
  void put_extent(int64_t extent);
  void put_extents(const Shape& shape);
  void put_map(const IndexMap& map);

  bool flushes_;
  Repeats repeats_;
  runtime::SmallVector<Entry> entries_;
  runtime::SmallVector<int, 32> inputs_;
  runtime::SmallVector<int> input_ends_;
  runtime::SmallVector<char, 1024> key_;
  std::size_t key_bytes_ = 0;
  runtime::SmallVector<Number> numbers_;
  runtime::SmallVector<int64_t> extents_;
  runtime::SmallVector<int64_t> offsets_;
};

} // namespace afx::jit
