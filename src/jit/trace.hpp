#pragma once

#include "jit/program.hpp"

#include <span>
#include <string_view>
#include <utility>

namespace afx::jit {

struct ArrayType {
  DType type;
  Shape shape;
};

/// The nodes of one evaluation, flattened to bytes. The bytes are both the planner's only input and
/// the key of the plan cache, so the key cannot miss anything that a plan depends on.
///
/// Each entry is begin(), then one of the calls after it. Inputs name earlier entries.
class Trace {
public:
  using Bytes = runtime::SmallVector<char, 1024>;

  void begin(DType type, const Shape& shape, Marks marks, std::span<const int> inputs);
  void stored(const Shape& strides, Memory memory);
  /// The numbers of all statements are counted through, in order.
  void statement(std::span<const Instruction> code, std::span<const Number> numbers);
  void call(const ir::Function* function);
  void iota();
  void view(const IndexMap& map, bool flat);
  void gather(const IndexMap& map, AxisSet axes);
  void reduce(ir::Reducer reducer, AxisSet axes);
  void scan(ir::Reducer reducer, AxisSet axes);
  void scatter(ir::Scatter how);
  void product();
  void solver(const ir::Solver& call, std::span<const ArrayType> results);
  void result(int position);
  void transform(const ir::Transform& call);
  /// The entry `source` is to be written over the stored entry `destination`.
  void overwrite(int source, int destination);

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }
  int entries() const { return entries_; }

  Program program(runtime::Caution caution) const;

private:
  template <class... Fields> void put(const Fields&... fields);

  Bytes bytes_;
  int entries_ = 0;
};

} // namespace afx::jit
