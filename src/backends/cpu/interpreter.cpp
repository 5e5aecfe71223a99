#include "backends/cpu/interpreter.hpp"

#include "backends/cpu/accumulator.hpp"
#include "backends/cpu/block_ops.hpp"
#include "backends/cpu/matrix_routines.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "prelude/complex.hpp"
#include "prelude/reducers.hpp"
#include "prelude/space.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <map>

namespace afx::cpu {
namespace {

using Form = ir::Value::Form;
using Words = std::span<const std::uint64_t>;

constexpr int block_size = 256;
constexpr int64_t points_per_task = 32 * kibibyte;

BlockFunction on_host(const ir::Function& function) {
  if (function.on_host == nullptr)
    fail<DeviceError>("the derivative of {} is compiled from its text, and that needs a C++ "
                      "compiler that accepts it; set AFX_CXX, or write custom_vjp",
                      function.name);
  return function.on_host;
}

struct Program {
  explicit Program(ir::Kernel source)
      : kernel(std::move(source)), analysis(kernel), layout(kernel) {
    for (const ir::Value& value : kernel.values)
      functions.push_back(
          value.form == Form::apply
              ? block_function(value.op, kernel.values[value.arguments.back()].type, value.type)
          : value.form == Form::call ? on_host(*value.function)
                                     : nullptr);
  }

  int64_t points_in(int scope, Words words) const {
    int64_t points = 1;
    for (int axis = 0; axis < count_of(kernel.axes); ++axis)
      if (kernel.axes[axis].scope == scope) points *= extent(axis, words);
    return points;
  }

  static int64_t extent(int axis, Words words) {
    return static_cast<int64_t>(words[ir::ArgumentLayout::first_extent + axis]);
  }

  ir::Kernel kernel;
  ir::Analysis analysis;
  ir::ArgumentLayout layout;
  std::vector<BlockFunction> functions;
};

/// One thread's state. Lanes run over the points of one scope, and every value is a block of lanes,
/// computed on demand and kept until a scope that it depends on moves.
class Machine {
public:
  Machine(const Program& program, Words words)
      : program_(program), kernel_(program.kernel), words_(words), indices_(kernel_.axes.size()),
        blocks_(kernel_.values.size()), known_(kernel_.values.size()),
        totals_(kernel_.values.size()) {
    for (int v = 0; v < count_of(kernel_.values); ++v) {
      const ir::Value& value = kernel_.values[v];
      if (value.folds())
        totals_[v] = make_accumulator(value.reducer, kernel_.values[value.arguments[0]].type);
    }
  }

  /// Runs outer points [first, last).
  void run(int64_t first, int64_t last) {
    if (kernel_.rank_of(ir::inner_scope) == 0) {
      for (; first < last; first += block_size) {
        spread_over(ir::outer_scope, first, last);
        store(0);
      }
    }
    for (; first < last; ++first) reduce_row(first);
  }

private:
  using Block = std::array<prelude::Complex<double>, block_size>;
  using Offsets = std::array<int64_t, block_size>;

  int64_t length_of(int64_t row) {
    const int64_t steps = program_.points_in(ir::inner_scope, words_);
    spread_over(ir::outer_scope, row, row + 1);
    prelude::i64 length = kernel_.ragged_sums.empty() ? steps : 0;
    for (const auto [position, end, filler] : kernel_.ragged_sums) {
      const std::byte* const bytes = bytes_of(block_of(filler));
      const bool has_filler = std::any_of(bytes, bytes + size_of(kernel_.values[filler].type),
                                          [](std::byte x) { return x != std::byte(); });
      const auto first = static_cast<int64_t>(words_[program_.layout.operands[position]]);
      length = std::max(length, prelude::ragged_end(steps, first, *integers_of(end), has_filler));
    }
    return length;
  }

  void reduce_row(int64_t row) {
    const ir::Analysis& analysis = program_.analysis;
    const int64_t length = length_of(row);
    for (const int v : analysis.main_reductions) totals_[v]->reset(1);
    for (int pass = 0; pass < analysis.passes; ++pass) {
      for (int64_t first = 0; first < length; first += block_size) {
        spread_over(ir::inner_scope, first, length);
        move(ir::outer_scope, row, 0);
        for (const int v : analysis.main_reductions)
          if (analysis.ready_after[v] == pass + 1) accumulate(v);
        store(pass);
      }
    }
    spread_over(ir::inner_scope, 0, 1);
    store(analysis.passes);
  }

  void spread_over(int scope, int64_t first, int64_t last) {
    lanes_ = static_cast<int>(std::min<int64_t>(last - first, block_size));
    std::fill(known_.begin(), known_.end(), false);
    move(scope, first, 1);
  }

  /// Puts lane l at point `first + l * step` of a scope, where step is 0 or 1.
  void move(int scope, int64_t first, int64_t step) {
    Offsets carry{};
    std::fill_n(carry.begin(), lanes_, step);
    for (int axis = count_of(kernel_.axes) - 1; axis >= 0; --axis) {
      if (kernel_.axes[axis].scope != scope) continue;
      const int64_t extent = Program::extent(axis, words_);
      Offsets& index = indices_[axis];
      index[0] = first % extent;
      first /= extent;
      for (int l = 1; l < lanes_; ++l) {
        const int64_t next = index[l - 1] + carry[l];
        carry[l] = next == extent ? 1 : 0;
        index[l] = next == extent ? 0 : next;
      }
    }
    for (int v = 0; v < count_of(known_); ++v)
      if (contains(program_.analysis.value_scopes[v], scope)) known_[v] = false;
  }

  Offsets offsets_of(int operand) const {
    Offsets offsets{};
    int word = program_.layout.operands[operand];
    for (int axis = 0; axis < count_of(kernel_.axes); ++axis) {
      const ir::Stride kind = kernel_.operands[operand].strides[axis];
      if (kind == ir::Stride::zero) continue;
      const int64_t stride = kind == ir::Stride::one ? 1 : static_cast<int64_t>(words_[++word]);
      for (int l = 0; l < lanes_; ++l) offsets[l] += stride * indices_[axis][l];
    }
    return offsets;
  }

  const prelude::i64* integers_of(int v) {
    return reinterpret_cast<const prelude::i64*>(block_of(v).data());
  }

  /// Calls `visit(address of the element in memory, element in the block, lane)` for each lane.
  template <class Visit> void for_each_element(int operand, Block& block, Visit visit) const {
    const Offsets offsets = offsets_of(operand);
    visit_type(kernel_.operands[operand].type, [&]<class T>(T /*type*/) {
      T* const base = std::bit_cast<T*>(words_[program_.layout.operands[operand]]);
      for (int l = 0; l < lanes_; ++l)
        visit(base + offsets[l], reinterpret_cast<T*>(block.data())[l], l);
    });
  }

  void load(int operand, Block& block) const {
    if (kernel_.operands[operand].role == ir::Operand::Role::input)
      return for_each_element(operand, block,
                              [](const auto* memory, auto& lane, int) { lane = *memory; });
    const Offsets offsets = offsets_of(operand);
    const auto base = static_cast<int64_t>(words_[program_.layout.operands[operand]]);
    for (int l = 0; l < lanes_; ++l)
      reinterpret_cast<prelude::i64*>(block.data())[l] = base + offsets[l];
  }

  void store(int pass) {
    // All values come first, since an output may overwrite an input.
    for (const bool write : {false, true}) {
      for (int s = 0; s < count_of(kernel_.stores); ++s) {
        if (program_.analysis.store_pass[s] != pass) continue;
        Block& block = block_of(kernel_.stores[s].value);
        if (write && kernel_.stores[s].offset >= 0) scatter(kernel_.stores[s], block);
        else if (write && kernel_.stores[s].fold && indices_[1][0] > 0)
          fold_into(kernel_.stores[s], block);
        else if (write)
          for_each_element(kernel_.stores[s].operand, block,
                           [](auto* memory, const auto& lane, int) { *memory = lane; });
      }
    }
  }

  void fold_into(const ir::Store& store, Block& block) const {
    for_each_element(store.operand, block, [&]<class T>(T* memory, T lane, int) {
      if constexpr (prelude::is_complex<T>) *memory = prelude::add(*memory, lane);
      else if constexpr (!prelude::is_half<T>)
        *memory = store.fold == Op::add       ? prelude::add(*memory, lane)
                  : store.fold == Op::minimum ? prelude::minimum(*memory, lane)
                                              : prelude::maximum(*memory, lane);
    });
  }

  void scatter(const ir::Store& store, Block& block) {
    const prelude::i64* at = integers_of(store.offset);
    for_each_element(store.operand, block, [&]<class T>(T* memory, T lane, int l) {
      if (at[l] < 0) return;
      if constexpr (std::same_as<T, prelude::i64>) {
        if (store.scatter == ir::Scatter::add) lane = prelude::add(lane, memory[at[l]]);
        if (store.scatter == ir::Scatter::max) lane = std::max(lane, memory[at[l]]);
      }
      memory[at[l]] = lane;
    });
  }

  void accumulate(int v) {
    const std::vector<int>& arguments = kernel_.values[v].arguments;
    totals_[v]->take(lanes_, block_of(arguments.front()).data(), block_of(arguments.back()).data());
  }

  Block& block_of(int v) {
    Block& block = blocks_[v];
    if (known_[v]) return block;
    const ir::Value& value = kernel_.values[v];
    if (value.form == Form::operand) {
      load(value.source, block);
    } else if (value.form == Form::number) {
      visit_type(value.type, [&]<class T>(T number) {
        std::memcpy(&number, &words_[program_.layout.numbers[value.source]], sizeof number);
        std::fill_n(reinterpret_cast<T*>(block.data()), lanes_, number);
      });
    } else if (value.form == Form::apply || value.form == Form::call) {
      boost::container::small_vector<const void*, 3> operands;
      for (const int argument : value.arguments) operands.push_back(block_of(argument).data());
      program_.functions[v](lanes_, block.data(), operands.data());
    } else if (value.form == Form::gather) {
      const prelude::i64* at = integers_of(value.arguments[0]);
      for_each_element(value.source, block,
                       [&](const auto* memory, auto& lane, int l) { lane = memory[at[l]]; });
    } else if (value.form == Form::routine) {
      factor(v);
    } else if (value.form == Form::component) {
      take_component(value, block);
    } else if (value.is_running()) {
      totals_[v]->take_running(lanes_, block_of(value.arguments[0]).data(), block.data());
    } else {
      if (value.source != ir::inner_scope) run_serial_loop(v);
      totals_[v]->finish(lanes_, block.data());
    }
    known_[v] = true;
    return block;
  }

  /// Leaves the results of each lane in turn in `results_`.
  void factor(int v) {
    const ir::Value& value = kernel_.values[v];
    const std::size_t size = size_of(value.type);
    const std::size_t each = value.routine.result_elements() * size;
    std::vector<std::byte> in(value.arguments.size() * size);
    results_[v].resize(lanes_ * each);
    for (int l = 0; l < lanes_; ++l) {
      for (std::size_t i = 0; i < value.arguments.size(); ++i)
        std::memcpy(&in[i * size], bytes_of(block_of(value.arguments[i])) + l * size, size);
      run_routine(value.routine, value.type, in.data(), &results_[v][l * each]);
    }
  }

  void take_component(const ir::Value& value, Block& block) {
    const int tuple = value.arguments[0];
    const bool is_pair = kernel_.values[tuple].is_pair();
    const std::byte* all = bytes_of(block_of(tuple));
    if (!is_pair) all = results_[tuple].data();
    const std::size_t count = is_pair ? 2 : kernel_.values[tuple].routine.result_elements();
    const std::size_t size = size_of(value.type);
    for (int l = 0; l < lanes_; ++l)
      std::memcpy(bytes_of(block) + l * size, all + (l * count + value.source) * size, size);
  }

  static std::byte* bytes_of(Block& block) { return reinterpret_cast<std::byte*>(block.data()); }

  void run_serial_loop(int v) {
    const int scope = kernel_.values[v].source;
    totals_[v]->reset(lanes_);
    for (int64_t point = 0; point < program_.points_in(scope, words_); ++point) {
      move(scope, point, 0);
      accumulate(v);
    }
  }

  const Program& program_;
  const ir::Kernel& kernel_;
  Words words_;
  int lanes_ = 0;
  std::vector<Offsets> indices_;
  std::vector<Block> blocks_;
  std::vector<bool> known_;
  std::vector<std::unique_ptr<Accumulator>> totals_;
  std::map<int, std::vector<std::byte>> results_; ///< Of each routine.
};

class Interpreter : public runtime::Module {
public:
  explicit Interpreter(const ir::Kernel& kernel) : program_(kernel) {}

  void launch(const ir::Launch& launch, std::span<std::uint64_t> words) const override {
    copy_frame(words);
    int64_t points = program_.points_in(ir::outer_scope, words);
    int64_t share = ceil_div(points_per_task, program_.points_in(ir::inner_scope, words));
    if (program_.kernel.stores.front().offset >= 0) share = points;
    if (ir::has_partial_reductions(program_.kernel.stores)) {
      points = static_cast<int64_t>(words[ir::ArgumentLayout::outer_units]);
      share = launch.block_x;
    }
    parallel_for(ceil_div(points, share), [&](int64_t task) {
      Machine(program_, words).run(task * share, std::min((task + 1) * share, points));
    });
  }

private:
  void copy_frame(Words words) const {
    const ir::Kernel& kernel = program_.kernel;
    const Words frame = words.subspan(program_.layout.frame);
    visit_type(kernel.operands[kernel.stores.front().operand].type, [&]<class T>(T /*type*/) {
      for (int i = 0; i < kernel.frame_slabs; ++i) {
        prelude::Frame<T, 1> one{
            std::bit_cast<T*>(frame[0]), std::bit_cast<const T*>(frame[1]), {}};
        std::memcpy(one.slabs, &frame[2 + i * sizeof one.slabs / 8], sizeof one.slabs);
        one.copy_share(0, 1, 1);
      }
    });
  }

  Program program_;
};

} // namespace

std::shared_ptr<runtime::Module> make_interpreter(const ir::Kernel& kernel) {
  if (kernel.schedule.contraction) return nullptr;
  return std::make_shared<Interpreter>(kernel);
}

} // namespace afx::cpu
