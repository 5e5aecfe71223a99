#include "jit/debug/verify.hpp"

#include "jit/debug/print.hpp"

#include <fmt/format.h>

namespace afx::jit {
namespace {

struct Fault {
  const char* cause;
};

void require(bool condition, const char* cause) {
  if (!condition) throw Fault{cause};
}

/// The shape rule of each primitive.
class ShapeRules {
public:
  ShapeRules(const Program& program, int id) : program_(program), id_(id), term_(program[id]) {}

  void operator()(const prim::Input& input) const {
    takes(0);
    require(input.strides.ndim() == term_.shape.ndim(), "its strides do not match its shape");
  }
  void operator()(const prim::Uninitialized& /*array*/) const { takes(0); }
  void operator()(const prim::Scalar& /*scalar*/) const { gives(term_.type, {}); }
  void operator()(const prim::Constant& /*constant*/) const { gives(DType::int64, {}); }
  void operator()(const prim::Iota& /*iota*/) const { gives(DType::int64, term_.shape); }
  void operator()(const prim::Statement& /*statement*/) const {
    require(false, "it was not expanded");
  }

  void operator()(const prim::Apply& apply) const {
    const detail::OpInfo& op = info(apply.op);
    takes(op.arity);
    broadcasts_from(0, term_.shape);
    if (op.rule == detail::Rule::cast) return;
    const Instruction instruction{apply.op, operand(op.arity - 1).type};
    for (int i = 0; i < op.arity; ++i)
      require(operand(i).type == instruction.operand_type(i), "its operands differ in type");
    gives(instruction.result_type(), term_.shape);
  }

  void operator()(const prim::Call& call) const {
    takes(count_of(call.function->operands));
    broadcasts_from(0, term_.shape);
    gives(call.function->result, term_.shape);
  }

  void operator()(const prim::View& view) const {
    takes(1);
    gives(operand(0).type, term_.shape);
    stays_within(view.map, term_.shape, operand(0).shape, view.is_flat);
  }

  void operator()(const prim::Gather& gather) const {
    takes(1 + std::popcount(gather.axes));
    gives(operand(0).type, term_.shape);
    broadcasts_from(1, term_.shape);
    for (int i = 1; i < count_of(term_.operands); ++i)
      require(operand(i).type == DType::int64, "an index is not an int64");
    stays_within(gather.map, term_.shape, operand(0).shape);
  }

  void operator()(const prim::Concatenate& join) const {
    SymInt extent = 0;
    for (int i = 0; i < count_of(term_.operands); ++i) {
      const SymInt length = join.adds_axis ? 1 : operand(i).shape[join.axis];
      require(operand(i).type == term_.type, "a piece has another type");
      require(operand(i).size() == term_.size() / term_.shape[join.axis] * length,
              "a piece has the wrong shape");
      extent += length;
    }
    require(extent == term_.shape[join.axis], "its pieces do not add up to it");
  }

  void operator()(const prim::Reduce& reduce) const {
    takes(1);
    SymShape left = operand(0).shape;
    require(reduce.axes != 0 && reduce.axes >> left.ndim() == 0, "it has no such axes");
    for (int axis = 0; axis < left.ndim(); ++axis)
      if (contains(reduce.axes, axis))
        require(std::exchange(left[axis], 1) > 1, "it reduces an axis of extent 1");
    gives(result_type(reduce.reducer, operand(0).type), term_.shape);
    require(squeezed(left) == squeezed(term_.shape), "its shape is not what the reduction leaves");
  }

  void operator()(const prim::Scan& scan) const {
    takes(1);
    gives(operand(0).type, operand(0).shape);
    require(std::has_single_bit(scan.axes) && scan.axes >> term_.shape.ndim() == 0,
            "it has no such axis");
  }

  void operator()(const prim::PartialReduce& /*partial*/) const {
    takes(1);
    require(operand(0).shape.ndim() == 2, "its operand is not a matrix");
    gives(operand(0).type, {term_.shape[0], operand(0).shape[1]});
  }

  void operator()(const prim::Update& update) const {
    takes(2);
    gives(operand(0).type, operand(0).shape);
    require(operand(1).type == term_.type, "its value has another type");
    stays_within(update.region, operand(1).shape, term_.shape, update.is_flat);
  }

  void operator()(const prim::Scatter& /*scatter*/) const {
    takes(3);
    gives(operand(0).type, operand(0).shape);
    broadcasts_from(1, operand(1).shape);
    require(operand(1).type == DType::int64 && operand(2).type == term_.type,
            "its offsets or its values have the wrong type");
  }

  void operator()(const prim::Product& product) const {
    if (!product.bf16_parts) takes(2);
    const SymShape& left = operand(0).shape;
    const SymShape& right = operand(1).shape;
    require(operand(0).type == term_.type && operand(1).type == term_.type &&
                ir::is_blas_type(term_.type),
            "its types are not one of BLAS's");
    require(left.ndim() >= 2 && right.ndim() == left.ndim() && batch_of(left) == batch_of(right) &&
                columns_of(left) == rows_of(right),
            "its factors do not fit");
    require(term_.size() == left.elements() / columns_of(left) * columns_of(right),
            "its shape is not that of the product");
  }

  void operator()(const prim::Contraction& contraction) const {
    for (const Nest::Access& access : program_.contractions[contraction.position].nest.accesses)
      require(access.role != ir::Operand::Role::input || operand(access.term).type == access.type,
              "an operand has another type than its kernel reads");
  }

  void operator()(const prim::Gemm& gemm) const {
    const auto& call = gemm.call;
    const auto lies_within = [&](int side, const ir::BasicMatrixOperand<SymInt>& form, SymInt rows,
                                 SymInt columns) {
      if (form.op != ir::Transpose::none) std::swap(rows, columns);
      const auto [position, offset] = gemm.matrices[side];
      const auto [low, high] = (side == 2 ? term_ : operand(position)).layout().reach();
      const SymInt last =
          offset + (call.batch - 1) * form.stride + (columns - 1) * form.leading + rows - 1;
      require(offset >= low && last <= high, "a matrix reaches outside its array");
    };
    const bool is_by_vector = call.routine == ir::Blas::gemv;
    lies_within(0, call.a, call.m, call.k);
    lies_within(1, call.b, is_by_vector ? 1 : call.k, is_by_vector ? call.k : call.n);
    lies_within(2, call.c, is_by_vector ? 1 : call.m, is_by_vector ? call.m : call.n);
  }

  void operator()(const prim::Solve& solve) const {
    gives(results_of(solve, operand(0).type, operand(0).shape));
  }

  void operator()(const prim::Matrices& matrices) const {
    const ir::MatrixCall& call = matrices.call;
    takes(call.right_columns > 0 ? 2 : 1);
    for (int i = 0; i < count_of(term_.operands); ++i) {
      const SymShape& shape = operand(i).shape;
      require(operand(i).type == term_.type && batch_of(shape) == term_.shape &&
                  rows_of(shape) == call.rows &&
                  columns_of(shape) == (i == 0 ? call.columns : call.right_columns),
              "an operand does not match its call");
    }
    gives(results_of(matrices, term_.type, term_.shape));
  }

  void operator()(const prim::Fft& fft) const {
    takes(1);
    const ir::Fft& call = fft.call;
    const auto [from, to] = call.is_inverse ? std::pair(call.spectrum(), call.signal())
                                            : std::pair(call.signal(), call.spectrum());
    require(operand(0).size() == call.batch * from.elements() &&
                term_.size() == call.batch * to.elements(),
            "its shapes do not match its lengths");
  }

  void operator()(const prim::SparseProduct& product) const {
    takes(4);
    const ir::SparseProduct& call = product.call;
    require(operand(2).size() == call.entries &&
                operand(3).size() == int64_t{call.inner()} * call.width &&
                term_.size() == int64_t{call.height()} * call.width,
            "its shapes do not match its call");
  }

  void operator()(const prim::SparseSolve& solve) const {
    takes(4);
    require(operand(2).size() == solve.call.entries && operand(3).size() == term_.size() &&
                term_.size() == int64_t{solve.call.rows} * solve.call.width,
            "its shapes do not match its call");
  }

  void operator()(const prim::SparseGemm& product) const {
    takes(product.call.gives == ir::SparseGemm::Gives::offsets ? 6 : 7);
    require(operand(2).size() == product.call.left_entries &&
                operand(5).size() == product.call.right_entries,
            "its shapes do not match its call");
  }

  void operator()(const prim::Layer& layer) const {
    takes(2);
    const auto& [rank, groups, shapes, stride, padding, dilation] = layer.call.geometry;
    require(term_.size() == Shape(std::span(shapes[layer.call.result]).first(rank + 2)).elements(),
            "its shape does not match its call");
  }

  void operator()(const prim::Collective& collective) const {
    require(term_.size() == collective.call.total, "its shape does not match its call");
  }

  void operator()(const prim::Result& result) const {
    takes(1);
    require(result.position < operand(0).result_count &&
                id_ == term_.operands[0] + 1 + result.position,
            "it does not follow its tuple");
  }

  void operator()(const prim::RangeCheck& /*check*/) const {
    takes(1);
    require(operand(0).type == DType::boolean && operand(0).size() == 1,
            "its operand is not one bool");
  }

private:
  const Term& operand(int position) const {
    require(position < count_of(term_.operands), "it has too few operands");
    return program_[term_.operands[position]];
  }

  void takes(int count) const {
    require(count_of(term_.operands) == count, "it has the wrong number of operands");
  }

  void gives(DType type, const SymShape& shape) const {
    require(term_.type == type, "it has the wrong type");
    require(term_.shape == shape, "it has the wrong shape");
  }

  void gives(const std::vector<prim::ArrayType<SymShape>>& results) const {
    require(term_.result_count == count_of(results), "it has the wrong number of results");
    for (int i = 0; i < term_.result_count; ++i)
      ShapeRules(program_, id_ + 1 + i).gives(results[i].type, results[i].shape);
  }

  void broadcasts_from(int first, const SymShape& shape) const {
    for (int i = first; i < count_of(term_.operands); ++i)
      require(broadcast(operand(i).shape, shape) == shape, "an operand does not broadcast to it");
  }

  static void stays_within(const IndexMap& map, const SymShape& loops, const SymShape& shape,
                           bool is_flat = false) {
    if (is_flat) {
      const auto [low, high] = map.applied_to(SymLayout::row_major(shape), loops).reach();
      return require(low >= 0 && high < shape.elements(), "its map reaches outside the array");
    }
    std::vector<SymLayout::Interval> reach(shape.ndim());
    for (const auto& [axis, loop, step] : map.links()) {
      require(axis < shape.ndim() && loop < loops.ndim(), "its map has an axis that is not there");
      const bool is_offset = loop == IndexMap::constant;
      if (is_offset || step < 0) reach[axis].low += is_offset ? step : step * (loops[loop] - 1);
      if (is_offset || step > 0) reach[axis].high += is_offset ? step : step * (loops[loop] - 1);
    }
    for (int axis = 0; axis < shape.ndim(); ++axis)
      require(reach[axis].low >= 0 && reach[axis].high < shape[axis],
              "its map reaches outside the array");
  }

  const Program& program_;
  int id_;
  const Term& term_;
};

void check_links(const Program& program, int id, int uses) {
  const Term& term = program[id];
  require(term.uses() == uses, "its list of users is out of date");
  require(!term.is_kept() || (!term.is<prim::Input>() && term.result_count == 0),
          "it cannot be kept");
  for (const int operand : term.operands) {
    require(operand >= 0 && operand < id, "it comes before an operand");
    require(term.is<prim::Result>() == (program[operand].result_count > 0),
            "only a Result may take a tuple");
  }
}

} // namespace

std::string fault_in(const Program& program) {
  const SizeTape::Recording unguarded(nullptr);
  std::vector<int> uses(program.size());
  for (int id = program.size() - 1; id >= 0; --id) {
    const Term& term = program[id];
    if (!term.is_live() && uses[id] == 0) continue;
    try {
      check_links(program, id, uses[id]);
      std::visit(ShapeRules(program, id), term.primitive);
    } catch (const Fault& fault) {
      return fmt::format("{}: {}", text_of(program, id), fault.cause);
    }
    for (const int operand : term.operands) ++uses[operand];
  }
  return {};
}

} // namespace afx::jit
