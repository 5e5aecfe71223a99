#include "jit/trace.hpp"

#include "support/layout.hpp"

#include <bit>
#include <cstring>

namespace afx::jit {
namespace {

using Form = Term::Form;

enum class Record : std::uint8_t { entry, overwrite };

/// Padding would make equal traces differ.
template <class T>
concept Packed = std::has_unique_object_representations_v<T> && !requires(T list) { list.begin(); };

// A field's bytes are counted, and then written at a cursor.

template <Packed T> std::size_t bytes_in(const T& /*field*/) { return sizeof(T); }
template <Packed T> std::size_t bytes_in(std::span<const T> fields) {
  return sizeof(int) + fields.size_bytes();
}
std::size_t bytes_in(const Shape& shape) { return bytes_in(std::span(shape.begin(), shape.end())); }

template <Packed T> void write(char*& cursor, const T& field) {
  std::memcpy(std::exchange(cursor, cursor + sizeof(T)), &field, sizeof(T));
}
template <Packed T> void write(char*& cursor, std::span<const T> fields) {
  write(cursor, count_of(fields));
  for (const T& field : fields) write(cursor, field);
}
void write(char*& cursor, const Shape& shape) {
  write(cursor, std::span(shape.begin(), shape.end()));
}

/// Reads a trace back, and expands each statement into its operations.
class Reader {
public:
  Reader(std::string_view bytes, runtime::Caution caution) : bytes_(bytes), program_(caution) {}

  Program read() && {
    while (!bytes_.empty()) {
      if (get<Record>() == Record::entry) {
        read_entry();
      } else {
        const int source = term_of_[get<int>()];
        program_[source].destination = term_of_[get<int>()];
      }
    }
    return std::move(program_);
  }

private:
  template <Packed T> T get() {
    T field;
    std::memcpy(static_cast<void*>(&field), bytes_.data(), sizeof(T));
    bytes_.remove_prefix(sizeof(T));
    return field;
  }

  template <Packed T> std::vector<T> get_list() {
    std::vector<T> fields(get<int>());
    for (T& field : fields) field = get<T>();
    return fields;
  }

  IndexMap get_map() {
    IndexMap map;
    for (const auto& link : get_list<IndexMap::Link>()) map.add(link.axis, link.loop, link.step);
    return map;
  }

  void read_entry() {
    Term term{Form::stored, get<DType>(), get_list<int64_t>()};
    const auto marks = get<Marks>();
    for (const int input : get_list<int>()) term.operands.push_back(term_of_[input]);
    term.form = get<Form>();

    const Shape shape = term.shape;
    const int id = read_payload(std::move(term), marks);
    program_[id].shape = shape;
    program_[id].marks = marks;
    program_[id].entry = count_of(term_of_);
    term_of_.push_back(id);
  }

  int read_payload(Term term, Marks marks) {
    switch (term.form) {
    case Form::apply: return read_statement(term.operands, marks);
    case Form::solver: return read_solver(std::move(term));
    case Form::result: return term.operands[0] + 1 + get<int>();
    case Form::transform: return read_transform(std::move(term));
    case Form::stored:
      term.strides = get_list<int64_t>();
      term.memory = {get<int>(), get<bool>(), get<bool>(), get<int>(), get<int>()};
      break;
    case Form::call:
      term.function = std::bit_cast<const ir::Function*>(get<std::uintptr_t>());
      break;
    case Form::view:
      term.map = get_map();
      term.flat = get<bool>();
      break;
    case Form::gather:
      term.map = get_map();
      term.axes = get<AxisSet>();
      break;
    case Form::scatter:
      term.scatter = get<ir::Scatter>();
      term.operands[0] = dense(term.operands[0]);
      break;
    case Form::reduce:
    case Form::scan:
      term.reducer = get<ir::Reducer>();
      term.axes = get<AxisSet>();
      break;
    case Form::product: // A copy of each operand, for when BLAS cannot read it where it lies.
      for (int& operand : term.operands) operand = program_.copy(operand);
      break;
    default: break;
    }
    return program_.add(std::move(term));
  }

  int read_solver(Term term) {
    term.call = get<ir::Solver>();
    for (int& operand : term.operands) operand = dense(operand);
    const int count = term.result_count = get<int>();
    const int solver = program_.add(std::move(term));
    for (int i = 0; i < count; ++i)
      program_.add({Form::result, get<DType>(), get_list<int64_t>(), {solver}});
    return solver;
  }

  int read_transform(Term term) {
    for (int& operand : term.operands) operand = dense(operand);
    const auto kind = get<std::size_t>();
    if (kind == 0) {
      const ir::Fft call = term.transform.emplace<0>(get<ir::Fft>());
      // A library takes even a real signal for pairs.
      if (call.destroys_input() ||
          program_[term.operands[0]].memory.alignment < 2 * size_of(call.precision))
        term.operands[0] = program_.copy(term.operands[0]);
    } else if (kind == 1) {
      term.transform.emplace<1>(get<ir::SparseProduct>());
    } else {
      term.transform.emplace<2>(get<ir::Collective>());
    }
    return program_.add(std::move(term));
  }

  int read_statement(const std::vector<int>& inputs, Marks marks) {
    std::vector<int> stack;
    auto input = inputs.begin();
    for (const Instruction instruction : get_list<Instruction>()) {
      if (instruction.op == Op::input) {
        stack.push_back(*input++);
      } else if (instruction.op == Op::number) {
        stack.push_back(
            program_.add({.form = Form::number, .type = get<DType>(), .number = numbers_++}));
      } else {
        const auto first = stack.end() - info(instruction.op).arity;
        const int result = expand(instruction, {first, stack.end()});
        program_[result].marks = {.unfused = marks.unfused, .reassociate = marks.reassociate};
        stack.erase(first, stack.end());
        stack.push_back(result);
      }
    }
    return stack.back();
  }

  /// Adds an operation, and the conversions that promotion implies.
  int expand(Instruction instruction, std::vector<int> operands) {
    if (info(instruction.op).rule == detail::Rule::cast)
      return program_.apply(instruction.op, instruction.type, std::move(operands));
    if (info(instruction.op).rule == detail::Rule::test && instruction.type == DType::float64 &&
        !is_inexact(program_[operands.front()].type) && !is_inexact(program_[operands.back()].type))
      return compare_mixed_signs(instruction.op, operands[0], operands[1]);
    for (int i = 0; i < count_of(operands); ++i)
      operands[i] = as(instruction.operand_type(i), operands[i]);
    return program_.apply(instruction.op, instruction.result_type(), std::move(operands));
  }

  /// No type holds both int64 and uint64. Doubles order them unless they round alike, and then
  /// neither is negative.
  int compare_mixed_signs(Op op, int a, int b) {
    const std::vector rounded{as(DType::float64, a), as(DType::float64, b)};
    return program_.apply(
        Op::where, DType::boolean,
        {program_.apply(Op::equal, DType::boolean, rounded),
         program_.apply(op, DType::boolean, {as(DType::uint64, a), as(DType::uint64, b)}),
         program_.apply(op, DType::boolean, rounded)});
  }

  int as(DType type, int term) {
    return program_[term].type == type ? term : program_.apply(Op::cast, type, {term});
  }

  int dense(int term) {
    return program_[term].layout().is_row_major() ? term : program_.copy(term);
  }

  std::string_view bytes_;
  Program program_;
  std::vector<int> term_of_;
  int numbers_ = 0;
};

} // namespace

template <class... Fields> void Trace::put(const Fields&... fields) {
  const std::size_t start = bytes_.size();
  bytes_.resize(start + (bytes_in(fields) + ...), boost::container::default_init);
  char* cursor = bytes_.data() + start;
  (write(cursor, fields), ...);
}

void Trace::begin(DType type, const Shape& shape, Marks marks, std::span<const int> inputs) {
  ++entries_;
  put(Record::entry, type, shape, marks, inputs);
}

void Trace::stored(const Shape& strides, Memory memory) {
  put(Form::stored, strides, memory.alignment, memory.disposable, memory.is_the_destination,
      memory.buffer, memory.first_alias);
}

void Trace::statement(std::span<const Instruction> code, std::span<const Number> numbers) {
  put(Form::apply, code);
  for (const Number& number : numbers) put(number.type);
}

void Trace::call(const ir::Function* function) {
  put(Form::call, std::bit_cast<std::uintptr_t>(function));
}
void Trace::iota() { put(Form::iota); }
void Trace::view(const IndexMap& map, bool flat) { put(Form::view, map.links(), flat); }
void Trace::reduce(ir::Reducer reducer, AxisSet axes) { put(Form::reduce, reducer, axes); }
void Trace::gather(const IndexMap& map, AxisSet axes) { put(Form::gather, map.links(), axes); }
void Trace::scan(ir::Reducer reducer, AxisSet axes) { put(Form::scan, reducer, axes); }
void Trace::scatter(ir::Scatter how) { put(Form::scatter, how); }
void Trace::product() { put(Form::product); }

void Trace::solver(const ir::Solver& call, std::span<const ArrayType> results) {
  put(Form::solver, call, count_of(results));
  for (const ArrayType& result : results) put(result.type, result.shape);
}

void Trace::result(int position) { put(Form::result, position); }
void Trace::transform(const ir::Transform& call) {
  std::visit([&](const auto& fields) { put(Form::transform, call.index(), fields); }, call);
}
void Trace::overwrite(int source, int destination) { put(Record::overwrite, source, destination); }

Program Trace::program(runtime::Caution caution) const { return Reader(bytes(), caution).read(); }

} // namespace afx::jit
