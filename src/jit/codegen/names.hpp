#pragma once

// How the parts of a kernel are spelt in generated source.

#include "ir/kernel.hpp"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace afx::jit {

/// Indented source text.
class Writer {
public:
  /// A line that ends in `{` opens a block, and one that starts with `}` closes it.
  void line(std::string_view text);
  void lines(const std::vector<std::string>& texts);
  std::string take() && { return std::move(text_); }

private:
  std::string text_;
  int depth_ = 0;
};

/// A value that the code around a formula has computed.
struct Given {
  std::string expression;
  bool varies = false; ///< From lane to lane.
};
using Givens = std::map<int, Given>;

class Names {
public:
  explicit Names(const ir::Kernel& kernel, Givens givens = {})
      : kernel_(kernel), analysis_(kernel), givens_(std::move(givens)) {}

  const ir::Kernel& kernel() const { return kernel_; }
  const ir::Analysis& analysis() const { return analysis_; }

  /// Null unless the value is given.
  const Given* given(int value) const;

  static std::string_view type(DType type);
  /// `in0`, `out1`, `index2`.
  std::string operand(int operand) const;
  /// The operand's base plus its offset at the current point.
  std::string address(int operand) const;
  /// The loop variable of an axis, and its bound.
  std::string index(int axis) const;
  std::string extent(int axis) const;
  /// The prelude's type for a reduction's running state.
  std::string reducer(int value) const;
  /// The value of a reduction whose state is `total`.
  std::string result(int value, std::string_view total) const;

  /// The wrapper of a user's function.
  std::string function(int value) const;

  /// Whether the lanes see different elements of an operand.
  bool varies(int operand) const;
  /// The type that holds W lanes of it.
  std::string lanes_type(int operand) const;
  /// The arguments that point such an object at the current point.
  std::string lanes_arguments(int operand, std::string_view offset = "") const;
  std::string lane_stride(int operand) const;

  /// When an input is read.
  enum class Timing : std::uint8_t {
    ahead,  ///< Into Inputs, before the arithmetic of a batch.
    staged, ///< Into Tiles, and from there into Inputs.
    held,   ///< Into Held, once per row; in an unrolled nested loop, for its every step.
    on_use
  };
  Timing timing(int operand) const;
  /// Whether a value is a gather that goes into Inputs, once its indices are there.
  bool is_gathered_ahead(int value) const;
  /// The only axis of a held operand's nested loop; -1 if it has none.
  int held_axis(int operand) const;

private:
  std::string stride(int operand, int axis) const;
  std::string plain_address(int operand) const;

  const ir::Kernel& kernel_;
  ir::Analysis analysis_;
  Givens givens_;
};

} // namespace afx::jit
