#include "term.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace bench::random {
namespace {

namespace detail = afx::detail;
using Form = Term::Form;
using Values = std::vector<Value>;

Ref shared(Term term) { return std::make_shared<const Term>(std::move(term)); }

std::string pattern_of(Op op) {
  static const std::map<Op, const char*> symbols{
      {Op::add, "+"},    {Op::subtract, "-"},    {Op::multiply, "*"},
      {Op::divide, "/"}, {Op::less, "<"},        {Op::greater, ">"},
      {Op::equal, "=="}, {Op::bitwise_and, "&"}, {Op::bitwise_xor, "^"}};
  if (symbols.contains(op)) return fmt::format("$ {} $", symbols.at(op));
  return fmt::format("{}({})", info(op).name, fmt::join(std::vector(info(op).arity, '$'), ", "));
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  if (a.ndim() < b.ndim()) return broadcast_shape(b, a);
  Shape both = a;
  for (int axis = 0; axis < b.ndim(); ++axis) {
    int64_t& extent = both[a.ndim() - b.ndim() + axis];
    extent = std::max(extent, b[axis]);
  }
  return both;
}

/// An operation on x alone that keeps its type, and the order of its axes.
Term derived(Form form, const Ref& x, const Shape& shape, std::string pattern) {
  return {form, x->type, shape, std::move(pattern), {x}, x->fastest_axis};
}

} // namespace

std::vector<const Term*> terms_of(const Term& formula) {
  std::vector<const Term*> terms;
  for (const Ref& operand : formula.operands)
    for (const Term* term : terms_of(*operand))
      if (std::ranges::count(terms, term) == 0) terms.push_back(term);
  terms.push_back(&formula);
  return terms;
}

std::map<const Term*, int> uses_in(const Term& formula) {
  std::map<const Term*, int> uses;
  for (const Term* term : terms_of(formula))
    for (const Ref& operand : term->operands) ++uses[operand.get()];
  return uses;
}

const char* name_of(DType type) {
  constexpr std::array<const char*, detail::dtype_count> names{"bool",
                                                               "int8_t",
                                                               "int16_t",
                                                               "int32_t",
                                                               "int64_t",
                                                               "uint8_t",
                                                               "uint16_t",
                                                               "uint32_t",
                                                               "uint64_t",
                                                               "float16",
                                                               "bf16",
                                                               "float",
                                                               "double",
                                                               "std::complex<float>",
                                                               "std::complex<double>"};
  return names[static_cast<std::size_t>(type)];
}

Shape with_extent(Shape shape, int axis, int64_t extent) {
  shape[axis] = extent;
  return shape;
}

Ref input(DType type, const Shape& shape, int64_t limit) {
  return shared({.form = Form::input, .type = type, .shape = shape, .limit = limit});
}

Ref number(int value) {
  return shared({.form = Form::number,
                 .type = DType::int32,
                 .pattern = fmt::to_string(value),
                 .number = value});
}

Ref number(double value) {
  return shared({.form = Form::number,
                 .type = DType::float64,
                 .pattern = fmt::format("{:#}", value),
                 .number = value});
}

Ref apply(Op op, std::vector<Ref> operands) {
  std::vector<detail::Argument> arguments;
  Shape shape;
  for (const Ref& x : operands) {
    arguments.push_back({x->type, x->form == Form::number});
    shape = broadcast_shape(shape, x->shape);
  }
  const detail::Instruction instruction = resolve(op, arguments);
  Term term{Form::elementwise, instruction.result_type(), shape, pattern_of(op),
            std::move(operands)};
  term.instruction = instruction;
  if (term.operands[0]->shape == shape) term.fastest_axis = term.operands[0]->fastest_axis;
  return shared(std::move(term));
}

Ref convert(const Ref& x, DType type) {
  if (x->type == type) return x;
  Term term = derived(Form::elementwise, x, x->shape, fmt::format("cast<{}>($)", name_of(type)));
  term.type = type;
  term.instruction = {Op::cast, type};
  return shared(std::move(term));
}

Ref reduce(Reduction reduction, const Ref& x, const Shape& axes, Axes fate) {
  const bool keeps = fate != Axes::dropped;
  const bool is_total = axes.ndim() == x->shape.ndim();
  Shape shape;
  for (int axis = 0; axis < x->shape.ndim(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) shape.push_back(x->shape[axis]);
    else if (keeps) shape.push_back(1);
  }
  const std::string pattern = fmt::format(
      "{}(${}{})", detail::name_of(reduction),
      is_total ? "" : fmt::format(", axis({})", fmt::join(axes, ", ")), keeps ? ", keepdims" : "");
  Term term{Form::reduction, reduced_type(reduction, x->type), shape, pattern, {x}};
  const detail::Over over{is_total ? std::nullopt : std::optional(axes), keeps};
  term.record = [=](Values xs) { return detail::reduced(reduction, std::move(xs[0]), over); };
  term.axes = axes;
  term.is_reused = fate == Axes::reused;
  return shared(std::move(term));
}

Ref running_sum(const Ref& x, int axis) {
  Term term = derived(Form::scan, x, x->shape, fmt::format("cumsum($, {})", axis));
  term.type = total_type(x->type);
  term.record = [=](Values xs) {
    return detail::accumulated(Reduction::sum, std::move(xs[0]), axis);
  };
  return shared(std::move(term));
}

Ref sliced(const Ref& x, int axis, int64_t start, int64_t count, int64_t step) {
  const int64_t stop = start + (count - 1) * step + 1;
  std::string pattern = "$(";
  for (int before = 0; before < axis; ++before) pattern += "slice(), ";
  pattern +=
      fmt::format("slice({}, {}{}))", start, stop, step == 1 ? "" : fmt::format(", {}", step));
  Term term = derived(Form::slice, x, with_extent(x->shape, axis, count), pattern);
  term.record = [=](Values xs) {
    std::vector<detail::Index> indices(axis, afx::slice());
    indices.emplace_back(afx::slice(start, stop, step));
    return detail::indexed(std::move(xs[0]), indices);
  };
  term.axes = axis;
  term.step = step;
  return shared(std::move(term));
}

Ref permuted(const Ref& x, const Shape& axes) {
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(x->shape[static_cast<int>(axis)]);
  Term term =
      derived(Form::view, x, shape, fmt::format("permute($, {{{}}})", fmt::join(axes, ", ")));
  term.fastest_axis = static_cast<int>(std::ranges::find(axes, x->fastest_axis) - axes.begin());
  term.record = [=](Values xs) { return detail::permuted(std::move(xs[0]), axes); };
  return shared(std::move(term));
}

Ref reshaped(const Ref& x, const Shape& shape) {
  Term term{
      Form::view, x->type, shape, fmt::format("reshape($, {{{}}})", fmt::join(shape, ", ")), {x}};
  term.record = [=](Values xs) { return detail::reshaped(std::move(xs[0]), shape); };
  return shared(std::move(term));
}

Ref flipped(const Ref& x, int axis) {
  Term term = derived(Form::view, x, x->shape, fmt::format("flip($, {})", axis));
  term.record = [=](Values xs) { return detail::mirrored(std::move(xs[0]), detail::over(axis)); };
  return shared(std::move(term));
}

Ref rolled(const Ref& x, int shift, int axis) {
  Term term = derived(Form::view, x, x->shape, fmt::format("roll($, {}, {})", shift, axis));
  term.record = [=](const Values& xs) { return detail::rolled(xs[0], shift, axis); };
  return shared(std::move(term));
}

Ref taken(const Ref& x, const Ref& indices, int axis) {
  Term term{Form::gather,
            x->type,
            with_extent(x->shape, axis, indices->shape[0]),
            fmt::format("take($, $, {})", axis),
            {x, indices}};
  term.record = [=](Values xs) { return detail::taken(std::move(xs[0]), xs[1], axis); };
  term.axes = axis;
  return shared(std::move(term));
}

Ref taken_along(const Ref& x, const Ref& indices, int axis) {
  Term term{Form::gather,
            x->type,
            indices->shape,
            fmt::format("take_along_axis($, $, {})", axis),
            {x, indices}};
  term.record = [=](Values xs) { return detail::taken_along_axis(std::move(xs[0]), xs[1], axis); };
  term.axes = x->shape.ndim() - 1; // As on the last axis, each element is fetched by itself.
  return shared(std::move(term));
}

Ref concatenated(const Ref& x, const Ref& y, int axis) {
  Term term{Form::join,
            x->type,
            with_extent(x->shape, axis, x->shape[axis] + y->shape[axis]),
            fmt::format("concatenate({{$, $}}, {})", axis),
            {x, y}};
  term.record = [=](Values xs) { return detail::concatenated(std::move(xs), axis); };
  return shared(std::move(term));
}

Ref stacked(const Ref& x, const Ref& y, int axis) {
  std::vector<int64_t> extents(x->shape.begin(), x->shape.end());
  extents.insert(extents.begin() + axis, 2);
  Term term{Form::join, x->type, extents, fmt::format("stack({{$, $}}, {})", axis), {x, y}};
  term.record = [=](Values xs) { return detail::stacked(std::move(xs), axis); };
  return shared(std::move(term));
}

} // namespace bench::random
